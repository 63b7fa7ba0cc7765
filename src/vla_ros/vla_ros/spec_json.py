"""A RobotSpec as the JSON that travels in messages."""

from pydantic import TypeAdapter

from vla_core.spec import RobotSpec

SPEC_ADAPTER = TypeAdapter(RobotSpec)


def spec_json(spec: RobotSpec) -> str:
    return SPEC_ADAPTER.dump_json(spec).decode()


def spec_from(text: str) -> RobotSpec:
    return SPEC_ADAPTER.validate_json(text)
