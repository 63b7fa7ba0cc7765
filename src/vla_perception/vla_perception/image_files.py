"""Image files that users give: colour pictures, and depth images in millimetres."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from vla_core.status import Refused

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "PPM")
MAX_PIXELS = 64_000_000
INTEGER_DEPTH_MODES = ("I", "I;16", "I;16L", "I;16B")
NO_READING = (0, 65535)  # what cameras write where they measured nothing
MIN_READING_SHARE = 0.05
MILLIMETRES_PER_METRE = 1000
FOREGROUND_QUANTILE = 0.25  # of the readings, which leaves out the room behind a table
TABLE_DISTANCE_MM = (130, 2500)  # centimetres fall under this range, and tenths of a millimetre over it


def read_colour_image(path: Path) -> np.ndarray:
    """RGB, turned upright as its EXIF data asks. Whatever is transparent becomes white."""
    image = _load(path)
    if image.mode in (*INTEGER_DEPTH_MODES, "F"):
        raise Refused(f"{path} has one channel of more than 8 bits, as a depth image has. Give a colour picture here.")
    background = Image.new("RGBA", image.size, "white")
    return np.array(Image.alpha_composite(background, image.convert("RGBA")).convert("RGB"))


def read_depth_image(path: Path) -> np.ndarray:
    """In metres, with 0 where there is no reading."""
    image = _load(path)
    if image.mode not in INTEGER_DEPTH_MODES:
        found = "floating-point numbers" if image.mode == "F" else "8-bit or colour pixels"
        raise Refused(f"{path} has {found}. Depth must be a 16-bit PNG with one channel, in millimetres.")
    depth_mm = np.array(image)
    valid = (depth_mm > 0) & ~np.isin(depth_mm, NO_READING)
    if valid.mean() < MIN_READING_SHARE:
        raise Refused(f"{path} has a reading in only {valid.mean():.0%} of its pixels. Take the frame again.")
    foreground_mm = float(np.quantile(depth_mm[valid], FOREGROUND_QUANTILE))
    nearest_mm, furthest_mm = TABLE_DISTANCE_MM
    if not nearest_mm <= foreground_mm <= furthest_mm:
        raise Refused(
            f"{path} does not seem to be in millimetres: its foreground reads {foreground_mm:.0f}, "
            f"and a table should be {nearest_mm} to {furthest_mm} mm away. Convert it to millimetres."
        )
    return np.where(valid, depth_mm / MILLIMETRES_PER_METRE, 0).astype(np.float32)


def _load(path: Path) -> Image.Image:
    too_large = Refused(f"{path} has more than {MAX_PIXELS // 10**6} megapixels. Make it smaller.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            return ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise Refused(f"{path} is not a picture that can be read. Save it as PNG or JPEG.") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow raises each of these for a damaged file
        raise Refused(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
