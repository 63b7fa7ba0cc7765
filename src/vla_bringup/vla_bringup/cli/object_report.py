"""What `vla perceive` gives: objects.json, objects.png, and a table in the terminal."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vla_core.config.files import write_atomically
from vla_core.images import to_png
from vla_core.overlay import BACKGROUND_STYLE, OBJECT_STYLE, Outline, draw_outlines
from vla_perception.single_frame import FrameObject

DECIMALS = 3  # of metres
HEADINGS = ("", "Label", "Best guess", "Colours", "Position (m)", "Size (m)")


@dataclass(frozen=True, eq=False)
class ObjectReport:
    """The objects of one look, and the picture that their boxes and masks refer to."""

    rgb: np.ndarray
    objects: Sequence[FrameObject]
    absent: Sequence[str]  # the phrases that name nothing

    def write(self, folder: Path) -> None:
        outlines = [_outline(number, item) for number, item in enumerate(self.objects, start=1)]
        outlines.sort(key=lambda outline: outline.style is BACKGROUND_STYLE)
        write_atomically(folder / "objects.png", to_png(draw_outlines(self.rgb, outlines)))
        entries = ",".join(f"\n  {json.dumps(_entry(item))}" for item in self.objects)
        write_atomically(folder / "objects.json", f"[{entries}\n]\n".encode())

    def table(self) -> str:
        rows = [HEADINGS, *(_row(number, item) for number, item in enumerate(self.objects, start=1))]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if not self.objects:
            lines = ["No object was found on the table."]
        return "\n".join([*lines, *(f"{phrase}: not here" for phrase in self.absent)])


def _outline(number: int, item: FrameObject) -> Outline:
    if item.label:
        return Outline(item.mask, f"{number}: {item.label}", OBJECT_STYLE)
    return Outline(item.mask, f"{number}: {item.best_guess}?" if item.best_guess else str(number), BACKGROUND_STYLE)


def _entry(item: FrameObject) -> dict[str, Any]:
    return {
        "label": item.label,
        "box": [int(edge) for edge in item.box],
        "best_guess": item.best_guess or None,
        "colours": list(item.colours),
        "position": [round(float(value), DECIMALS) for value in item.position],
        "size": [round(float(value), DECIMALS) for value in item.size],
    }


def _row(number: int, item: FrameObject) -> tuple[str, ...]:
    position = " ".join(f"{value:6.{DECIMALS}f}" for value in item.position)
    size = " x ".join(f"{value:.{DECIMALS}f}" for value in item.size)
    return str(number), item.label or "-", item.best_guess or "-", ", ".join(item.colours), position, size
