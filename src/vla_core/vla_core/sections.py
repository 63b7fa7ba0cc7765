"""The parts of a YAML file that users write, as models that refuse what they do not know."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from vla_core.status import Refused


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        """A misspelt key must not leave the default in force."""
        if not isinstance(values, dict):
            return {} if values is None else values
        for key in values.keys() - cls.model_fields.keys():
            near = get_close_matches(str(key).lower(), cls.model_fields, n=1)
            raise ValueError(f"'{key}' is not a key" + (f"; did you mean '{near[0]}'" if near else ""))
        return values

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            where = ".".join(map(str, error["loc"])) or "the top level"
            raise Refused(f"{source}, at {where}: {error['msg'].removeprefix('Value error, ')}.") from None
