"""Progress reports during a model's long waits: a download, loading and the first inference."""

import threading
import time
from collections.abc import Callable

REPORT_PERIOD_S = 10.0


class ProgressReporter:
    """Reports the current activity at intervals, from a thread of its own. A short wait is never reported."""

    def __init__(self, report: Callable[[str], object], period_s: float = REPORT_PERIOD_S) -> None:
        self._report = report
        self._period_s = period_s
        self._activity = ""
        self._finished = threading.Event()
        self._finished.set()

    def update(self, activity: str) -> None:
        """Begins a wait, or says what the present one is now for."""
        self._activity = activity
        if self._finished.is_set():
            self._finished = threading.Event()
            threading.Thread(target=self._report_until, args=(self._finished,), daemon=True).start()

    def finish(self) -> None:
        self._finished.set()

    def _report_until(self, finished: threading.Event) -> None:
        began = time.monotonic()
        while not finished.wait(self._period_s):
            self._report(f"{self._activity} ({time.monotonic() - began:.0f} s)")
