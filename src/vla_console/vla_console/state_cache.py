"""The state cache: the latest value of all that a page shows. Nothing queues, so a slow page only skips updates."""

import json
import time
from typing import Any

VIEWER_TIMEOUT_S = 3.0  # a page counts as visible for this long after it last asked for an update


class StateCache:
    """Named sections of state, as JSON. A section's name is the key that the page's script reads."""

    def __init__(self) -> None:
        self.pages = 0  # the number of open pages
        self._sections: dict[str, str] = {}
        self._last_request_at = -VIEWER_TIMEOUT_S

    @property
    def has_viewer(self) -> bool:
        """Whether a page is visible. One in a hidden tab asks for no updates."""
        return self.pages > 0 and time.monotonic() - self._last_request_at < VIEWER_TIMEOUT_S

    def post(self, **sections: Any) -> None:
        """Set sections, from any thread. Those of one call reach a page together."""
        self._sections.update({name: json.dumps(value, separators=(",", ":")) for name, value in sections.items()})

    def get(self, name: str) -> Any:
        return json.loads(self._sections.get(name, "null"))

    def changes_since(self, sent: dict[str, str]) -> str:
        """The sections that differ from `sent` as a JSON object, or "" if none does. `sent` is updated."""
        self._last_request_at = time.monotonic()
        changed = {name: text for name, text in self._sections.copy().items() if sent.get(name) != text}
        if not changed:
            return ""
        sent.update(changed)
        members = ",".join(f"{json.dumps(name)}:{text}" for name, text in changed.items())
        return f"{{{members}}}"
