"""A contact sheet of the images that a model was sent, above those that it was trained on."""

from collections.abc import Mapping
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageOps

TILE_SIDE_PX = 384
TILE_CAPTION_PX = 20
TILE_GAP_PX = 4


def contact_sheet(sent: Mapping[str, np.ndarray], dataset: Path | None) -> Image.Image:
    rows = {"sent": {key: Image.fromarray(pixels) for key, pixels in sent.items()}}
    if dataset:
        frames = {key: _first_frame(dataset, key) for key in sent}
        if trained := {key: frame for key, frame in frames.items() if frame}:
            rows["trained on"] = trained
    row_height = TILE_SIDE_PX + TILE_CAPTION_PX
    sheet = Image.new("RGB", (TILE_SIDE_PX * len(sent), row_height * len(rows)), "white")
    for row, (title, images) in enumerate(rows.items()):
        for key, image in images.items():
            left = TILE_SIDE_PX * list(sent).index(key)
            top = row_height * row
            caption = f"{title}: {key}, {image.width}x{image.height}"
            ImageDraw.Draw(sheet).text((left + TILE_GAP_PX, top + TILE_GAP_PX), caption, "black")
            tile = ImageOps.contain(image, (TILE_SIDE_PX - TILE_GAP_PX, TILE_SIDE_PX), Image.Resampling.NEAREST)
            sheet.paste(tile, (left, top + TILE_CAPTION_PX))
    return sheet


def _first_frame(dataset: Path, key: str) -> Image.Image | None:
    video = min((dataset / "videos" / key).glob("*/*.mp4"), default=None)
    if not video:
        return None
    with av.open(video) as file:
        return next(file.decode(video=0)).to_image()
