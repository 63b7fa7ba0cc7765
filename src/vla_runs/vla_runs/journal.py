"""A mission's events.jsonl and frames, beside its bag. They repeat the bag, for people and for VLAPilot's tools."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from vla_core.redaction import redact_values
from vla_ros.convert import seconds

TYPES = {"observed": "observe", "planned": "plan_created", "step_started": "step_start", "step_ended": "step_complete"}
ENDINGS = {"completed": "plan_completed", "already_met": "plan_completed", "stopped": "plan_stopped"}


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder, self._completed, self._total = folder, 0, 0

    def frame(self, picture: Any) -> None:
        (self._folder / "media").mkdir(exist_ok=True)
        (self._folder / _media(picture.header.frame_id)).write_bytes(picture.data)

    def fault(self, fault: Any) -> None:
        self._append("fault", fault.stamp, {"kind": fault.kind, "message": fault.message})

    def event(self, event: Any) -> None:
        kind, facts = TYPES.get(event.kind, event.kind), {"plan_id": event.plan_id or None, "message": event.message}
        steps = [_fields(step) for step in event.plan]
        pictures = [_media(name) for name in event.frames]
        if event.step and event.kind != "planned":
            facts["step"] = event.step
        match event.kind:
            case "observed":
                cameras = [Path(name).stem.rpartition("-plan-")[2] for name in event.frames]
                facts |= {"status": "ok", "summary": event.message, "error": None, "cameras": cameras}
                facts["image_paths"] = pictures
            case "planned":
                self._total = event.step + len(steps)
                facts["steps"] = [{"step": n, **step} for n, step in enumerate(steps, start=event.step + 1)]
                facts |= {"instruction": event.message, "unmet": list(event.unmet), "author": event.author}
            case "step_started":
                facts |= steps[0]
            case "verdict":
                facts |= {**_fields(event.verdict), "moment": event.moment, "latency_s": round(event.duration, 3)}
            case "step_ended":
                self._completed += event.verdict.verdict == "completed"
                facts |= {**steps[0], "status": event.verdict.verdict, "verify_reason": event.verdict.reason}
                facts |= {"duration_s": round(event.duration, 1), "image_paths": pictures}
            case "model_called":
                facts |= _fields(event.calls[0])
            case "finished":
                kind = ENDINGS.get(event.outcome, "plan_failed")
                facts |= {"outcome": event.outcome, "completed_steps": self._completed, "total_steps": self._total}
                facts |= {"steps": self._completed} if kind == "plan_completed" else {"error": event.message}
        self._append(kind, event.stamp, facts)

    def _append(self, kind: str, stamp: Any, facts: dict[str, Any]) -> None:
        times = {"timestamp": datetime.now().astimezone().isoformat(), "robot_time": seconds(stamp)}
        with (self._folder / "events.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(redact_values({"type": kind, **times, **facts})) + "\n")


def _fields(message: Any) -> dict[str, Any]:
    return {name: getattr(message, name) for name in message.get_fields_and_field_types()}


def _media(name: str) -> str:
    return f"media/{Path(name).name}"
