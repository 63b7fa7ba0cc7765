"""The judge of trials, at the terminal and, with `--watch`, at the console's page. The first answer counts."""

import base64
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty

import numpy as np

from vla_bringup.cli.trial_terminal import TrialTerminal
from vla_console.console import Console
from vla_core.config.files import write_atomically
from vla_core.images import decode_image, to_jpeg
from vla_core.status import Ended
from vla_core.terminal import sanitized
from vla_eval.trials.judge import MAX_NOTE_CHARACTERS, Answer, Choice, Prompt

ANSWER_POLL_S = 0.02
OVERLAY_PERIOD_S = 1.0


@dataclass
class PersonAsJudge:
    """A `Judge`. While a scene is laid out, `overlay` is the camera's picture blended with the reference."""

    terminal: TrialTerminal
    console: Console | None
    overlay: Path
    picture: Callable[[], np.ndarray]

    def ask(self, prompt: Prompt, until: Callable[[], bool]) -> Answer | None:
        overlay_due = self._refresh_overlay(prompt)
        self.terminal.show(prompt)
        self._post(prompt)
        try:
            while not until():
                if answer := self._page_answer(prompt) or self.terminal.poll(prompt, ANSWER_POLL_S):
                    return answer
                if self.terminal.is_exhausted and not self.console and Choice.QUIT in prompt.choices:
                    return Answer(Choice.QUIT)
                if time.monotonic() > overlay_due:
                    overlay_due = self._refresh_overlay(prompt)
            return None
        finally:
            self._post(None)

    def _refresh_overlay(self, prompt: Prompt) -> float:
        """Returns when it is next due."""
        if not prompt.reference:
            return float("inf")
        with suppress(Ended):  # a lost camera is reported when the trial starts
            blend = np.mean([self.picture(), decode_image(prompt.reference)], axis=0)
            write_atomically(self.overlay, to_jpeg(blend.astype(np.uint8)))
        return time.monotonic() + OVERLAY_PERIOD_S

    def _post(self, prompt: Prompt | None) -> None:
        if not self.console:
            return
        shown = prompt and vars(prompt) | {
            "reference": base64.b64encode(prompt.reference).decode(),
            "max_note": MAX_NOTE_CHARACTERS,
        }
        self.console.state_cache.post(trial=shown)

    def _page_answer(self, prompt: Prompt) -> Answer | None:
        """An answer to an earlier prompt, as from a double click, is dropped. A stop is for any motion."""
        with suppress(Empty):
            while self.console:
                request = self.console.trial_answers.get_nowait()
                if request.choice in prompt.choices and (request.id == prompt.id or request.choice == Choice.STOP):
                    return Answer(Choice(request.choice), sanitized(request.note[:MAX_NOTE_CHARACTERS]).strip())
        return None
