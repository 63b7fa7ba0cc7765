"""What the model saw, over what it was trained on."""

from collections.abc import Mapping
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageOps

SIDE, CAPTION = 384, 20  # pixels


def sheet(seen: Mapping[str, np.ndarray], data: Path | None) -> Image.Image:
    rows = {"sent": {key: Image.fromarray(pixels) for key, pixels in seen.items()}}
    if data and (trained := {key: frame for key in seen if (frame := _first_frame(data, key))}):
        rows["trained on"] = trained
    page = Image.new("RGB", (SIDE * len(seen), (SIDE + CAPTION) * len(rows)), "white")
    for row, (title, images) in enumerate(rows.items()):
        for key, image in images.items():
            left, top = SIDE * list(seen).index(key), (SIDE + CAPTION) * row
            ImageDraw.Draw(page).text((left + 4, top + 4), f"{title}: {key}, {image.width}x{image.height}", "black")
            page.paste(ImageOps.contain(image, (SIDE - 4, SIDE), Image.Resampling.NEAREST), (left, top + CAPTION))
    return page


def _first_frame(data: Path, key: str) -> Image.Image | None:
    for video in sorted((data / "videos" / key).glob("*/*.mp4"))[:1]:
        with av.open(video) as file:
            return next(file.decode(video=0)).to_image()
    return None
