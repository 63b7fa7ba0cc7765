"""Model settings: which model is used, and how it is reached."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from vla_core.redaction import public_url, register_key, register_url
from vla_core.status import Refused

LOCAL_PREFIX = "local:"  # before a hub name or a folder
DEFAULT_EQA_MODEL = "local:HuggingFaceTB/SmolVLM-500M-Instruct"  # needs no key
ADDRESS_DIGEST_CHARACTERS = 8
ReasoningEffort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh"]


class ModelSettings(BaseModel):
    """One model's name, address and limits. They hold a key, so they reach a node in its environment."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    name: str
    base_url: str = Field(default="", repr=False)  # empty for OpenAI's own
    api_key: str = Field(default="", repr=False)
    proxy: str = Field(default="", repr=False)
    trust_env: bool = True  # take a proxy from the environment
    timeout: float = 60.0  # s for one try
    max_tokens: int | None = None  # of a reply with its reasoning; by default the client chooses
    reasoning_effort: ReasoningEffort = ""  # at an endpoint; by default the model's own
    cache: Path | None = None
    python: str = ""  # the interpreter for a local model
    digest: str = ""  # of the files of a local model's folder

    def model_post_init(self, _: Any) -> None:
        register_key(self.api_key)
        register_url(self.base_url, self.name)
        register_url(self.proxy)

    @property
    def local(self) -> bool:
        return self.name.startswith(LOCAL_PREFIX)

    @property
    def address(self) -> str:
        """Without the parts that can hold a secret."""
        return public_url(self.base_url, self.name) if self.base_url else "OpenAI"

    @property
    def author(self) -> str:
        """The model as messages and records name it."""
        return self.name if self.local else f"{self.name} at {self.address}"

    @property
    def identity(self) -> str:
        """The author, and a digest of the path and query that it hides, which may choose another model."""
        if self.local or not self.base_url:
            return self.author
        url = urlsplit(self.base_url)
        path = url.path.rstrip("/")
        if not url.query and urlsplit(self.address).path == path:
            return self.author
        digest = sha256(f"{path}?{url.query}".encode(errors="backslashreplace")).hexdigest()
        return f"{self.author} (address {digest[:ADDRESS_DIGEST_CHARACTERS]})"

    def check(self) -> None:
        if self.local:
            return
        try:
            url = urlsplit(self.base_url)
            valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.fragment
        except ValueError:
            valid = False
        if self.base_url and not valid:
            raise Refused(f"The endpoint of '{self.name}' is not an address such as http://127.0.0.1:8000/v1.")
        if not (self.base_url or self.api_key):
            raise Refused(
                f"The model '{self.name}' needs OPENAI_API_KEY, or OPENAI_BASE_URL for another endpoint. "
                f"To run it on this machine, write {LOCAL_PREFIX}{self.name}."
            )
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise Refused(f"The key for '{self.name}' holds a character that no key has. Paste it again.")


def model_from_environment(name: str) -> ModelSettings:
    """The model of that name, at the endpoint and with the key that the environment gives."""
    address = os.environ.get("OPENAI_BASE_URL", "").strip()
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    return ModelSettings(name=name.strip(), base_url=address, api_key=key)
