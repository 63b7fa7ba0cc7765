"""The latest of everything that a page shows. Nothing queues, so a slow viewer misses moments and holds nobody up."""

import json
import time
from typing import Any

ATTENTION = 3.0  # s after a page's last request for news in which it counts as looking


class StateCache:
    def __init__(self) -> None:
        self.pages = 0  # that are open
        self._sections: dict[str, str] = {}
        self._asked_at = -ATTENTION

    @property
    def looked_at(self) -> bool:
        """A page in a hidden tab asks for nothing."""
        return self.pages > 0 and time.monotonic() - self._asked_at < ATTENTION

    def post(self, **sections: Any) -> None:
        """From any thread. Sections that are posted together are seen together."""
        self._sections.update({name: json.dumps(value, separators=(",", ":")) for name, value in sections.items()})

    def news(self, seen: dict[str, str]) -> str:
        """The sections that differ from `seen`, which is brought up to date, as a JSON object. Empty if none do."""
        self._asked_at = time.monotonic()
        fresh = {name: text for name, text in self._sections.copy().items() if seen.get(name) != text}
        seen.update(fresh)
        return "{" + ",".join(f"{json.dumps(name)}:{text}" for name, text in fresh.items()) + "}" if fresh else ""
