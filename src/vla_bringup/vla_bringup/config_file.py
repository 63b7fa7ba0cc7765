"""Reads a config.json in VLAPilot's form. Every key is optional."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from vla_core.config.config_schema import ConfigSection, unit
from vla_core.config.files import read_json
from vla_core.config.spelling import squeezed
from vla_core.models.settings import LOCAL, ModelSettings
from vla_core.redaction import register_key, register_url
from vla_core.status import Refused

MAX_BYTES = 256 * 1024
USUAL_PLACES = ("~/.vlapilot/config.json", "~/.vla/config.json")
ADDRESSES = {"openrouter": "https://openrouter.ai/api/v1", "ark": "https://ark.cn-beijing.volces.com/api/v3"}


class _Section(ConfigSection):
    """Other keys are allowed: a back end reads its own from the same file."""

    model_config = ConfigDict(extra="allow", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given

    def unused(self, prefix: str = "") -> Iterator[str]:
        yield from (prefix + key for key in self.model_extra or ())
        for key, value in self:
            if isinstance(value, _Section):
                yield from value.unused(f"{prefix}{key}.")

    def keys_of(self, others: Mapping[str, type[ConfigSection]], prefix: str) -> Iterator[tuple[str, str]]:
        """Its unused keys that one of the `others` reads, as paths here and there."""
        for key in self.model_extra or ():
            for other_prefix, other in others.items():
                if squeezed(key) in map(squeezed, other.model_fields):
                    yield prefix + key, other_prefix + key


class _Model(_Section):
    provider: str = "openai"
    model: str = ""
    api_base: str = ""
    api_key: str = ""
    proxy: Literal[False] | str = ""

    def model_post_init(self, _: Any) -> None:
        """A back end may print the key of a provider that is not chosen."""
        register_key(self.api_key)
        register_url(self.api_base, self.model)
        register_url(self.proxy or "")


class _Verify(_Section):
    provider: str = "openrouter"
    providers: dict[str, _Model] = Field(default={})
    interval_s: Annotated[float, Field(gt=0, le=300), unit("seconds")] | None = None
    timeout_s: Annotated[float, Field(gt=0, le=7200), unit("seconds")] | None = None
    http_timeout_s: Annotated[float, Field(gt=0, le=3600), unit("seconds")] | None = None
    max_tokens: int | None = Field(default=None, gt=0)
    trust_env_proxy: bool = True


class _Agent(_Section):
    mission_dir: str = ""
    session_dir: str = ""
    planner: _Model = _Model()


class _Arm(_Section):
    mcp_command: str = ""
    mcp_args: list[str] | None = None
    capability_tasks_file: str = ""
    policy_path: str = ""
    policy_profile: str = ""
    verify: _Verify = _Verify()


class _Document(_Section):
    agent: _Agent = _Agent()
    arm: _Arm = _Arm()

    def misplaced(self) -> Iterator[tuple[str, str]]:
        """Keys that a brace has put in the wrong object, each with its right place. `arm` may hold a back end's own."""
        outer: dict[str, type[ConfigSection]] = {"": _Document, "agent.": _Agent, "arm.": _Arm}
        inner: dict[str, type[ConfigSection]] = {"agent.planner.": _Model, "arm.verify.": _Verify}
        yield from self.keys_of(outer | inner, "")
        yield from self.agent.keys_of(outer | inner, "agent.")
        yield from self.agent.planner.keys_of(outer, "agent.planner.")
        yield from self.arm.keys_of({"": _Document}, "arm.")
        yield from self.arm.verify.keys_of(outer | {"arm.verify.providers.NAME.": _Model}, "arm.verify.")


@dataclass(frozen=True)
class Config:
    """Without a file, it sets nothing."""

    file: Path | None
    agent: _Agent
    arm: _Arm
    unused: tuple[str, ...] = ()

    @classmethod
    def read(cls, name: str) -> "Config":
        if not name:
            return cls(None, _Agent(), _Arm())
        file = Path(name).expanduser().resolve()
        document = _Document.parse(read_json(file, MAX_BYTES), str(file))
        if not document.model_fields_set & {"agent", "arm"}:
            raise Refused(f"{file} has neither an 'agent' nor an 'arm' object.")
        for found, home in document.misplaced():
            raise Refused(f"{file}: {found} is not read there. Move it to {home}.")
        return cls(file, document.agent, document.arm, tuple(document.unused()))

    def path(self, given: str) -> str:
        """A relative path starts at the file's folder."""
        return str(self.file.parent / Path(given).expanduser()) if given and self.file else ""

    @property
    def backend(self) -> list[str]:
        """The command line of the MCP back end, if there is one."""
        command, arguments = self.arm.mcp_command, self.arm.mcp_args
        if not command:
            return []
        command = self.path(command) if "/" in command else command
        return [command, *(["--config", str(self.file)] if arguments is None else arguments)]

    def planner_model(self) -> ModelSettings | None:
        planner = self.agent.planner
        return self._settings("agent.planner", planner, planner.provider) if planner.model_fields_set else None

    def verifier_model(self) -> ModelSettings | None:
        verify = self.arm.verify
        if not verify.providers and "provider" in verify.model_fields_set:
            raise Refused(f"{self.file}: arm.verify.provider is '{verify.provider}', but there are no `providers`.")
        if not verify.providers:
            return None
        providers, name = verify.providers, verify.provider.casefold()
        if name not in providers:
            raise Refused(
                f"{self.file}: arm.verify.provider is '{name}', but the providers are {', '.join(providers)}."
            )
        settings = self._settings(f"arm.verify.providers.{name}", providers[name], name)
        changes = {"max_tokens": verify.max_tokens, "trust_env": settings.trust_env and verify.trust_env_proxy}
        return settings.model_copy(update=changes | {"timeout": verify.http_timeout_s or settings.timeout})

    def _settings(self, where: str, given: _Model, provider: str) -> ModelSettings:
        if not given.model:
            raise Refused(f"{self.file}: {where} names no 'model'.")
        provider = provider.casefold()
        address, key = given.api_base or ADDRESSES.get(provider, ""), given.api_key
        if not (address or provider == "openai" or given.model.startswith(LOCAL)):
            raise Refused(f"{self.file}: {where} needs an 'api_base'.")
        # A key goes only to the endpoint that it was given with.
        ambient = from_environment(given.model)
        if not key and address.rstrip("/") in ("", (ambient.base_url or "https://api.openai.com/v1").rstrip("/")):
            address, key = ambient.base_url, ambient.api_key
        proxy = {"proxy": given.proxy or "", "trust_env": given.proxy is not False}
        return ModelSettings.model_validate({"name": given.model, "base_url": address, "api_key": key, **proxy})


def from_environment(name: str) -> ModelSettings:
    address, key = (os.environ.get(variable, "").strip() for variable in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    return ModelSettings(name=name.strip(), base_url=address, api_key=key)


def usual_config() -> str:
    return next((str(path) for place in USUAL_PLACES if (path := Path(place).expanduser()).is_file()), "")
