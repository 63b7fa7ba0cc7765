"""The parts of a YAML or JSON file that users write, as models that refuse what they do not know."""

from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from vla_core.config.spelling import with_known_keys
from vla_core.status import Refused

PLAINER = {"model_type": "It must hold keys and their values", "missing": "This key is needed"}


class ConfigSection(BaseModel):
    """One with `extra="allow"` keeps other keys, unless they are near misses."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        return with_known_keys(values, cls.model_fields, others=cls.model_config.get("extra") == "allow")

    @field_validator("*", mode="wrap")
    @classmethod
    def _keeps_its_meaning(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        read = validate(given)
        _check_conversion(given, read)
        return read

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            error = invalid.errors()[0]  # without its input, which may be a secret
            where = ".".join(map(str, error["loc"])) or "the top level"
            why = _plain_cause(invalid)
            why = "It has no value" if error["input"] is None and error["loc"] else why
            raise Refused(f"{source}, at {where}: {why}{'' if why.endswith(('.', '?')) else '.'}") from None


def unit(name: str) -> WrapValidator:
    """For `Annotated`. A value that is refused is told its unit, as the wrong one is the usual cause."""

    def validate_with_unit(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError as invalid:
            raise ValueError(f"{_plain_cause(invalid)}. The unit is {name}") from None

    return WrapValidator(validate_with_unit)


def _plain_cause(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    return PLAINER.get(error["type"], error["msg"].removeprefix("Value error, "))


def _check_conversion(given: Any, read: Any) -> None:
    """Pydantic would take `yes` for the number 1, and 1.10 for the text "1.1"."""
    if isinstance(given, bool) and not isinstance(read, bool):
        raise ValueError("Input should be a number, not a yes or a no")
    if isinstance(given, float) and isinstance(read, str):
        raise ValueError("This key takes text. Put it in quotes")
    if isinstance(given, dict) and isinstance(read, dict):
        _check_conversion(list(given.values()), list(read.values()))
    if isinstance(given, list | tuple) and isinstance(read, list | tuple):
        for given_item, read_item in zip(given, read, strict=False):
            _check_conversion(given_item, read_item)
