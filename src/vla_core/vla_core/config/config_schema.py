"""Schemas for the YAML and JSON files that users write: pydantic models that refuse unknown keys."""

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

MESSAGES_BY_ERROR_TYPE = {"model_type": "It must hold keys and their values", "missing": "This key is needed"}


class ConfigSection(BaseModel):
    """A mapping in a user's file. With `extra="allow"` it keeps unknown keys, unless they look misspelt."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        return with_known_keys(values, cls.model_fields, others=cls.model_config.get("extra") == "allow")

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_lossy_conversion(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        parsed = validate(given)
        _check_conversion(given, parsed)
        return parsed

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            error = invalid.errors()[0]  # without its input, which may be a secret
            where = ".".join(map(str, error["loc"])) or "the top level"
            is_empty = error["input"] is None and error["loc"]
            cause = "It has no value" if is_empty else _first_error_message(invalid)
            if not cause.endswith((".", "?")):
                cause += "."
            raise Refused(f"{source}, at {where}: {cause}") from None


def unit(name: str) -> WrapValidator:
    """For `Annotated`. The message for an invalid value names the unit, as a wrong unit is the usual cause."""

    def validate_with_unit(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError as invalid:
            raise ValueError(f"{_first_error_message(invalid)}. The unit is {name}") from None

    return WrapValidator(validate_with_unit)


def _first_error_message(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    return MESSAGES_BY_ERROR_TYPE.get(error["type"], error["msg"].removeprefix("Value error, "))


def _check_conversion(given: Any, parsed: Any) -> None:
    """Pydantic would take `yes` for the number 1, and 1.10 for the text "1.1"."""
    if isinstance(given, bool) and not isinstance(parsed, bool):
        raise ValueError("Input should be a number, not a yes or a no")
    if isinstance(given, float) and isinstance(parsed, str):
        raise ValueError("This key takes text. Put it in quotes")
    if isinstance(given, dict) and isinstance(parsed, dict):
        _check_conversion(list(given.values()), list(parsed.values()))
    if isinstance(given, list | tuple) and isinstance(parsed, list | tuple):
        for given_item, parsed_item in zip(given, parsed, strict=False):
            _check_conversion(given_item, parsed_item)
