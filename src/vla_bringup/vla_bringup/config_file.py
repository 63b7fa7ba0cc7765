"""The config file: a config.json in VLAPilot's form. Every key is optional."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from vla_core.config.config_schema import ConfigSection, unit
from vla_core.config.files import read_json
from vla_core.config.spelling import normalise_key
from vla_core.models.settings import LOCAL_PREFIX, ModelSettings, ReasoningEffort, model_from_environment
from vla_core.redaction import register_key, register_url
from vla_core.status import Refused

MAX_CONFIG_BYTES = 256 * 1024
DEFAULT_CONFIG_PATHS = ("~/.vlapilot/config.json", "~/.vla/config.json")
OPENAI_URL = "https://api.openai.com/v1"
PROVIDER_URLS = {"openrouter": "https://openrouter.ai/api/v1", "ark": "https://ark.cn-beijing.volces.com/api/v3"}


class _OpenSection(ConfigSection):
    """Other keys are allowed: a back end reads its own from the same file."""

    model_config = ConfigDict(extra="allow", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given

    def unused_keys(self, prefix: str = "") -> Iterator[str]:
        yield from (prefix + key for key in self.model_extra or ())
        for key, value in self:
            if isinstance(value, _OpenSection):
                yield from value.unused_keys(f"{prefix}{key}.")

    def keys_belonging_to(self, others: Mapping[str, type[ConfigSection]], prefix: str) -> Iterator[tuple[str, str]]:
        """Its unused keys that one of the `others` reads. Yields each one's dotted path, and where it belongs."""
        for key in self.model_extra or ():
            for other_prefix, other in others.items():
                if normalise_key(key) in map(normalise_key, other.model_fields):
                    yield prefix + key, other_prefix + key


class _ModelSection(_OpenSection):
    provider: str = "openai"
    model: str = ""
    api_base: str = ""
    api_key: str = ""
    proxy: Literal[False] | str = ""
    reasoning_effort: ReasoningEffort = ""

    def model_post_init(self, _: Any) -> None:
        """Registers the secrets for redaction: a back end may print even those of a provider that is not chosen."""
        register_key(self.api_key)
        register_url(self.api_base, self.model)
        register_url(self.proxy or "")


class _VerifySection(_OpenSection):
    provider: str = "openrouter"
    providers: dict[str, _ModelSection] = Field(default={})
    interval_s: Annotated[float, Field(gt=0, le=300), unit("seconds")] | None = None
    timeout_s: Annotated[float, Field(gt=0, le=7200), unit("seconds")] | None = None
    http_timeout_s: Annotated[float, Field(gt=0, le=3600), unit("seconds")] | None = None
    max_tokens: int | None = Field(default=None, gt=0)
    trust_env_proxy: bool = True


class _AgentSection(_OpenSection):
    mission_dir: str = ""
    session_dir: str = ""
    planner: _ModelSection = _ModelSection()


class _ArmSection(_OpenSection):
    mcp_command: str = ""
    mcp_args: list[str] | None = None
    capability_tasks_file: str = ""
    policy_path: str = ""
    policy_profile: str = ""
    verify: _VerifySection = _VerifySection()


class _Document(_OpenSection):
    agent: _AgentSection = _AgentSection()
    arm: _ArmSection = _ArmSection()

    def misplaced_keys(self) -> Iterator[tuple[str, str]]:
        """Keys in the wrong object, each with its right place. `arm` may also hold a back end's own keys."""
        outer: dict[str, type[ConfigSection]] = {"": _Document, "agent.": _AgentSection, "arm.": _ArmSection}
        inner: dict[str, type[ConfigSection]] = {"agent.planner.": _ModelSection, "arm.verify.": _VerifySection}
        yield from self.keys_belonging_to(outer | inner, "")
        yield from self.agent.keys_belonging_to(outer | inner, "agent.")
        yield from self.agent.planner.keys_belonging_to(outer, "agent.planner.")
        yield from self.arm.keys_belonging_to({"": _Document}, "arm.")
        yield from self.arm.verify.keys_belonging_to(
            outer | {"arm.verify.providers.NAME.": _ModelSection}, "arm.verify."
        )


@dataclass(frozen=True)
class ConfigFile:
    """The settings in a config.json. Without a file, all are at their defaults."""

    file: Path | None
    agent: _AgentSection
    arm: _ArmSection
    unused_keys: tuple[str, ...] = ()  # as dotted paths

    @classmethod
    def read(cls, name: str) -> "ConfigFile":
        if not name:
            return cls(None, _AgentSection(), _ArmSection())
        file = Path(name).expanduser().resolve()
        document = _Document.parse(read_json(file, MAX_CONFIG_BYTES), str(file))
        if not document.model_fields_set & {"agent", "arm"}:
            raise Refused(f"{file} has neither an 'agent' nor an 'arm' object.")
        for key, right_place in document.misplaced_keys():
            raise Refused(f"{file}: {key} is not read there. Move it to {right_place}.")
        return cls(file, document.agent, document.arm, tuple(document.unused_keys()))

    def resolve_path(self, given: str) -> str:
        """A relative path starts at the file's folder."""
        return str(self.file.parent / Path(given).expanduser()) if given and self.file else ""

    @property
    def backend_command(self) -> list[str]:
        """The command line of the MCP back end, if there is one."""
        program = self.arm.mcp_command
        if not program:
            return []
        if "/" in program:
            program = self.resolve_path(program)
        if self.arm.mcp_args is None:
            return [program, "--config", str(self.file)]
        return [program, *self.arm.mcp_args]

    def planner_model(self) -> ModelSettings | None:
        planner = self.agent.planner
        return self._model_settings("agent.planner", planner, planner.provider) if planner.model_fields_set else None

    def verifier_model(self) -> ModelSettings | None:
        verify = self.arm.verify
        if not verify.providers and "provider" in verify.model_fields_set:
            raise Refused(f"{self.file}: arm.verify.provider is '{verify.provider}', but there are no `providers`.")
        if not verify.providers:
            return None
        providers = verify.providers
        name = verify.provider.casefold()
        if name not in providers:
            raise Refused(
                f"{self.file}: arm.verify.provider is '{name}', but the providers are {', '.join(providers)}."
            )
        settings = self._model_settings(f"arm.verify.providers.{name}", providers[name], name)
        changes = {
            "max_tokens": verify.max_tokens,
            "trust_env": settings.trust_env and verify.trust_env_proxy,
            "timeout": verify.http_timeout_s or settings.timeout,
        }
        return settings.model_copy(update=changes)

    def _model_settings(self, where: str, given: _ModelSection, provider: str) -> ModelSettings:
        if not given.model:
            raise Refused(f"{self.file}: {where} names no 'model'.")
        provider = provider.casefold()
        address = given.api_base or PROVIDER_URLS.get(provider, "")
        key = given.api_key
        if not (address or provider == "openai" or given.model.startswith(LOCAL_PREFIX)):
            raise Refused(f"{self.file}: {where} needs an 'api_base'.")
        # A key goes only to the endpoint that it was given with.
        ambient = model_from_environment(given.model)
        ambient_address = ambient.base_url or OPENAI_URL
        if not key and address.rstrip("/") in ("", ambient_address.rstrip("/")):
            address = ambient.base_url
            key = ambient.api_key
        return ModelSettings(
            name=given.model,
            base_url=address,
            api_key=key,
            proxy=given.proxy or "",
            trust_env=given.proxy is not False,
            reasoning_effort=given.reasoning_effort,
        )


def find_default_config() -> str:
    """Empty if the user has none."""
    paths = (Path(path).expanduser() for path in DEFAULT_CONFIG_PATHS)
    return next((str(path) for path in paths if path.is_file()), "")
