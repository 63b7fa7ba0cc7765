"""The parts of a YAML or JSON file that users write, as models that refuse what they do not know."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from vla_core.spelling import with_known_keys
from vla_core.status import Refused

PLAINER = {"model_type": "It must hold keys and their values", "missing": "This key is needed"}


class Section(BaseModel):
    """One with `extra="allow"` keeps other keys, unless they are near misses."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        return with_known_keys(values, cls.model_fields, others=cls.model_config.get("extra") == "allow")

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            error = invalid.errors()[0]  # without its input, which may be a secret
            where = ".".join(map(str, error["loc"])) or "the top level"
            why = PLAINER.get(error["type"], error["msg"].removeprefix("Value error, "))
            why = "It has no value" if error["input"] is None and error["loc"] else why
            raise Refused(f"{source}, at {where}: {why}{'' if why.endswith(('.', '?')) else '.'}") from None
