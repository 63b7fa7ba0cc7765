"""Mission journal: events.jsonl and frames beside a bag. They repeat the bag, for people and for VLAPilot's tools."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from vla_core.redaction import redact_values
from vla_ros.convert import seconds

# VLAPilot's entry types, by the kind of event and by the outcome of a mission.
TYPE_BY_KIND = {
    "observed": "observe",
    "planned": "plan_created",
    "step_started": "step_start",
    "step_ended": "step_complete",
}
TYPE_BY_OUTCOME = {"completed": "plan_completed", "already_met": "plan_completed", "stopped": "plan_stopped"}


class Journal:
    """Writes one mission's events and frames into its bag's folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._completed_steps = 0
        self._total_steps = 0

    def write_frame(self, image: Any) -> None:
        (self._folder / "media").mkdir(exist_ok=True)
        (self._folder / _media_path(image.header.frame_id)).write_bytes(image.data)

    def write_fault(self, fault: Any) -> None:
        self._append("fault", fault.stamp, {"kind": fault.kind, "message": fault.message})

    def write_event(self, event: Any) -> None:
        entry_type = TYPE_BY_KIND.get(event.kind, event.kind)
        entry = {"plan_id": event.plan_id or None, "message": event.message}
        steps = [_step_fields(step) for step in event.plan]
        image_paths = [_media_path(name) for name in event.frames]
        if event.step and event.kind != "planned":
            entry["step"] = event.step
        match event.kind:
            case "observed":
                cameras = [Path(name).stem.rpartition("-plan-")[2] for name in event.frames]
                entry |= {"status": "ok", "summary": event.message, "error": None, "cameras": cameras}
                entry["image_paths"] = image_paths
            case "planned":
                self._total_steps = event.step + len(steps)
                entry["steps"] = [{"step": n, **step} for n, step in enumerate(steps, start=event.step + 1)]
                entry |= {"instruction": event.message, "unmet": list(event.unmet), "author": event.author}
            case "goal_read":
                entry["author"] = event.author
            case "awaiting_approval":
                entry["image_paths"] = image_paths
            case "step_started":
                entry |= steps[0]
            case "verdict":
                entry |= {**_fields(event.verdict), "moment": event.moment, "latency_s": round(event.duration, 3)}
            case "step_ended":
                if event.verdict.verdict == "completed":
                    self._completed_steps += 1
                entry |= {**steps[0], "status": event.verdict.verdict, "verify_reason": event.verdict.reason}
                entry |= {"duration_s": round(event.duration, 1), "image_paths": image_paths}
            case "model_called":
                entry |= _fields(event.calls[0])
            case "finished":
                entry_type = TYPE_BY_OUTCOME.get(event.outcome, "plan_failed")
                entry["outcome"] = event.outcome
                entry |= {"completed_steps": self._completed_steps, "total_steps": self._total_steps}
                if entry_type == "plan_completed":
                    entry["steps"] = self._completed_steps
                else:
                    entry["error"] = event.message
        self._append(entry_type, event.stamp, entry)

    def _append(self, entry_type: str, stamp: Any, entry: dict[str, Any]) -> None:
        times = {"timestamp": datetime.now().astimezone().isoformat(), "robot_time": seconds(stamp)}
        with (self._folder / "events.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(redact_values({"type": entry_type, **times, **entry})) + "\n")


def _fields(message: Any) -> dict[str, Any]:
    return {name: _plain(getattr(message, name)) for name in message.get_fields_and_field_types()}


def _plain(value: Any) -> Any:
    """As JSON takes it."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return _fields(value) if hasattr(value, "get_fields_and_field_types") else value


def _step_fields(step: Any) -> dict[str, Any]:
    """`grounded` and `program` are there only if the step has them."""
    fields = _fields(step)
    optional = {"grounded": next(iter(fields.pop("grounded")), None), "program": fields.pop("program")}
    return fields | {name: value for name, value in optional.items() if value}


def _media_path(name: str) -> str:
    return f"media/{Path(name).name}"
