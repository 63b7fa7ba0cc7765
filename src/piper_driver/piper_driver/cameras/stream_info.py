"""Stream information: what a camera delivers, for `doctor`."""

from dataclasses import dataclass

from piper_driver.cameras.lens import covered_share
from piper_driver.cameras.raw_frames import RawFrame
from vla_core.spec import CameraSpec


@dataclass(frozen=True)
class StreamInfo:
    """A camera's formats and lens, and the timing of its last frames."""

    formats: str
    lens_fovy_deg: float
    covered_share: float  # of the rectified frame
    rate_hz: float = 0.0  # 0 for a camera that renders on request
    longest_gap_s: float = 0.0
    stamp_age_s: float = 0.0  # of the newest frame, as it came

    @classmethod
    def of(cls, frame: RawFrame, spec: CameraSpec, **timing: float) -> "StreamInfo":
        formats = f"{frame.colour} with {frame.depth} depth" if frame.depth else str(frame.colour)
        return cls(formats, frame.colour.lens.fovy_deg, covered_share(frame.colour.lens, spec), **timing)
