"""Which model, and how to reach it."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from vla_core.status import Refused

LOCAL = "local:"  # before a hub name or a folder


class ModelSettings(BaseModel):
    """Holds a key, so it travels to a node in the environment, never in a parameter."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    name: str
    base_url: str = Field(default="", repr=False)  # empty for OpenAI's own
    api_key: str = Field(default="", repr=False)
    proxy: str = Field(default="", repr=False)
    trust_env: bool = True  # take a proxy from the environment
    timeout: float = 60.0  # s for one try
    max_tokens: int | None = None  # by default each request's own
    cache: Path | None = None
    python: str = ""  # the interpreter for a local model

    @property
    def local(self) -> bool:
        return self.name.startswith(LOCAL)

    @property
    def address(self) -> str:
        """Without the parts that can hold a secret."""
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}".rstrip("/") if self.base_url else "OpenAI"

    @property
    def author(self) -> str:
        return self.name if self.local else f"{self.name} at {self.address}"

    def check(self) -> None:
        if self.local:
            return
        try:
            url = urlsplit(self.base_url)
            valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            valid = False
        if self.base_url and not valid:
            raise Refused(f"The endpoint of '{self.name}' is not an address such as http://127.0.0.1:8000/v1.")
        if not (self.base_url or self.api_key):
            raise Refused(
                f"The model '{self.name}' needs OPENAI_API_KEY, or OPENAI_BASE_URL for another endpoint. "
                f"To run it on this machine, write {LOCAL}{self.name}."
            )
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise Refused(f"The key for '{self.name}' holds a character that no key has. Paste it again.")

    def redact(self, text: str) -> str:
        """Servers and libraries repeat what they were sent."""
        urls = [urlsplit(self.base_url), urlsplit(self.proxy)]
        secrets = [self.api_key, *(url.password or url.username for url in urls), *(url.query for url in urls)]
        for secret in secrets:
            if secret and len(secret) > 3:  # a shorter one is a placeholder, and part of ordinary words
                text = text.replace(secret, "***")
        return text
