"""Secret redaction: the one place that knows the keys and passwords in use, and takes them out of text.

The known secrets live in the environment, so that every node and worker inherits them.
"""

import html
import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urlsplit

MASK = "***"
KEY_VARIABLES = (
    "OPENAI_API_KEY",
    "OPENPI_API_KEY",
    "VSARENA_API_KEY",
    "HARNESS_INGEST_SECRET",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "WANDB_API_KEY",
)
LOGIN_URL_VARIABLES = (  # addresses that may begin with a user and a password
    "OPENAI_BASE_URL",
    "HF_ENDPOINT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
)
REGISTERED_VARIABLE = "VLA_SECRETS"  # a JSON list of those that came from elsewhere, such as a config file

# Servers that need no key are given "none" or "EMPTY". Masking such a word everywhere would garble replies and paths,
# so it is masked only in a header or a login.
MIN_KEY_CHARACTERS = 8
MIN_DISTINCT_CHARACTERS = 4
PLACEHOLDER_KEYS = ("anything", "whatever", "placeholder", "not-needed", "lm-studio")
LONG_KEY_CHARACTERS = 16  # longer than a word, and enough to know a key by when its end was cut off
MIN_SHOWN_CHARACTERS = 4  # of a key that a server has partly masked

# The parts of a path that providers' addresses share. Any other may be a key.
API_PATH_PART = re.compile(r"|v\d+((alpha|beta)\d*)?|api|openai|deployments|models|inference|compatible-mode|paas")
SHORT_PASSWORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{6,}")
LOWER_CASE_WORDS = re.compile(r"[a-z_-]*")
URL_LOGIN = re.compile(r"(?<=://)[^\s/?#@\"'<>]+(?:@[^\s/?#@\"'<>]+)*(?=@)")
PARTLY_MASKED = re.compile(r"(?<![\w-])([\w-]*)(?:\*{3,}|\.{3}|…)([\w-]*)")

_registration_lock = Lock()


def register_key(key: str) -> None:
    """For a key that is in none of `KEY_VARIABLES`."""
    _register(_key_secrets(key))


def register_url(url: str, model: str = "") -> None:
    """Its login, and whatever in its path or query may be a key. The name of the `model` is none."""
    _register([*_login_secrets(url), *_path_secrets(url, model), *_query_secrets(url)])


def public_url(url: str, model: str = "") -> str:
    """The address as it may be stored or shown: no login, no query, and only the usual parts of its path."""
    parts = _split(url)
    path = "/".join(part if _is_public(part, model) else MASK for part in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}".rstrip("/")


def redact(text: str) -> str:
    """Redact before cutting a text short: half a key may not be recognised."""
    return _redactor().text(text)


def redact_values(value: Any) -> Any:
    """Every string in nested lists and dicts. Use it before encoding them as JSON, which escapes characters."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact_values(key): redact_values(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [redact_values(each) for each in value]
    return value


def redact_bytes(data: bytes) -> bytes:
    """For a serialised message. Its length stays the same, so it can still be read."""
    for secret in _redactor().encoded:
        data = data.replace(secret, b"*" * len(secret))
    return data


@dataclass(frozen=True)
class _Redactor:
    secrets: tuple[str, ...]
    pattern: re.Pattern[str]
    encoded: tuple[bytes, ...]

    def text(self, text: str) -> str:
        if self.secrets:
            text = PARTLY_MASKED.sub(self._mask_partly_shown_key, text)
            text = self.pattern.sub(MASK, text)
        return URL_LOGIN.sub(MASK, text)

    def _mask_partly_shown_key(self, match: re.Match[str]) -> str:
        """OpenAI's "Incorrect API key provided" shows a key's first and last characters."""
        head, tail = match.groups()
        if len(head + tail) < MIN_SHOWN_CHARACTERS:
            return match[0]
        keys = (secret for secret in self.secrets if len(secret) >= LONG_KEY_CHARACTERS and " " not in secret)
        return MASK if any(key.startswith(head) and key.endswith(tail) for key in keys) else match[0]


def _redactor() -> _Redactor:
    keys = tuple(os.environ.get(name, "") for name in KEY_VARIABLES)
    urls = tuple(os.environ.get(name, "") for name in LOGIN_URL_VARIABLES)
    return _build_redactor(keys, urls, os.environ.get(REGISTERED_VARIABLE, "[]"))


@lru_cache(maxsize=1)
def _build_redactor(keys: tuple[str, ...], urls: tuple[str, ...], registered: str) -> _Redactor:
    secrets = set(json.loads(registered))
    for key in keys:
        secrets.update(_key_secrets(key))
    for url in urls:
        secrets.update(_login_secrets(url))
    longest_first = sorted({form for secret in secrets for form in _echoed_forms(secret)}, key=len, reverse=True)
    patterns = [re.escape(form) for form in longest_first]
    for form in longest_first:
        if len(form) > LONG_KEY_CHARACTERS and not form.startswith("/"):
            patterns.append(re.escape(form[:LONG_KEY_CHARACTERS]) + r"[\w-]*")
    encoded = tuple(_as_bytes(form) for form in longest_first if len(form) >= MIN_KEY_CHARACTERS)
    return _Redactor(tuple(secrets), re.compile("|".join(patterns)), encoded)


def _register(secrets: Iterable[str]) -> None:
    with _registration_lock:
        known = set(json.loads(os.environ.get(REGISTERED_VARIABLE, "[]")))
        new = set(secrets) - known
        if new:
            os.environ[REGISTERED_VARIABLE] = json.dumps(sorted(known | new))


def _echoed_forms(secret: str) -> set[str]:
    """As it may come back in a URL, a header, JSON, HTML or a traceback."""
    raw = _as_bytes(secret)
    in_base64 = b64encode(raw).decode()
    in_text = {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], html.escape(secret)}
    if len(secret) >= LONG_KEY_CHARACTERS:
        in_text.add(secret.casefold())
    return in_text | {quote(raw), quote(raw, safe=""), quote_plus(raw), in_base64, quote(in_base64, safe="")}


def _key_secrets(key: str) -> Iterator[str]:
    key = key.strip()
    if not key:
        return
    is_long = len(key) >= MIN_KEY_CHARACTERS and len(set(key)) >= MIN_DISTINCT_CHARACTERS
    if (is_long and key not in PLACEHOLDER_KEYS) or SHORT_PASSWORD.fullmatch(key):
        yield key
    else:
        yield f"Bearer {key}"
        yield f"Api-Key {key}"


def _login_secrets(url: str) -> Iterator[str]:
    parts = _split(url if "://" in url else f"//{url}")  # a proxy may be written without its scheme
    user = unquote(parts.username or "")
    password = unquote(parts.password or "")
    if not (user or password):
        return
    login = f"{user}:{password}"
    yield f"Basic {b64encode(_as_bytes(login)).decode()}"
    if password and len(login) >= MIN_KEY_CHARACTERS:
        yield login
    yield from _key_secrets(password)
    yield from _key_secrets(parts.password or "")
    if not password or len(user) >= LONG_KEY_CHARACTERS:
        yield from _key_secrets(user)


def _path_secrets(url: str, model: str) -> Iterator[str]:
    path = _split(url).path.rstrip("/")
    private = [part for part in path.split("/") if not _is_public(part, model)]
    keys = [form for part in private for form in (part, unquote(part)) if _looks_like_a_key(form)]
    yield from keys
    if any(part not in keys for part in private) and len(path) >= MIN_KEY_CHARACTERS:
        yield path


def _query_secrets(url: str) -> Iterator[str]:
    for name, value in parse_qsl(_split(url).query, keep_blank_values=True):
        if "version" in name.casefold():  # Azure's api-version
            continue
        if _looks_like_a_key(value or name):
            yield value or name
        elif value and len(name + value) >= MIN_KEY_CHARACTERS:
            yield f"{name}={value}"


def _is_public(path_part: str, model: str) -> bool:
    return bool(API_PATH_PART.fullmatch(path_part)) or path_part.casefold() in model.casefold()


def _looks_like_a_key(text: str) -> bool:
    if len(set(text)) < MIN_DISTINCT_CHARACTERS:
        return False
    if len(text) >= LONG_KEY_CHARACTERS or SHORT_PASSWORD.fullmatch(text):
        return True
    return len(text) >= MIN_KEY_CHARACTERS and not LOWER_CASE_WORDS.fullmatch(text)


def _split(url: str) -> SplitResult:
    try:
        return urlsplit(url.strip())
    except ValueError:  # the code that uses the address refuses it
        return urlsplit("")


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
