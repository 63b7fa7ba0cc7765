"""The judge's terminal: it prints each prompt of a trial, and reads the answer from a person or a script."""

import os
import select
import termios
import time
from pathlib import Path

from vla_core.terminal import sanitized
from vla_eval.trials.judge import MAX_NOTE_CHARACTERS, Answer, Choice, Prompt

STDIN = 0  # its file descriptor
STOP_LINES = ("", "stop")


class TrialTerminal:
    """At a terminal, what was typed before a prompt is dropped, and any line stops a motion.

    From a pipe, each line waits for the prompt that it answers, and only an empty line or `stop` stops a motion.
    """

    def __init__(self, overlay: Path, reads_input: bool = True, descriptor: int = STDIN) -> None:
        self.is_open = reads_input
        self._overlay = overlay
        self._descriptor = descriptor
        self._is_person = os.isatty(descriptor)
        self._unread = b""
        self._title = ""

    @property
    def is_exhausted(self) -> bool:
        return not (self.is_open or self._unread)

    def show(self, prompt: Prompt) -> None:
        if self._is_person and self.is_open and Choice.STOP not in prompt.choices:
            termios.tcflush(self._descriptor, termios.TCIFLUSH)
            self._unread = b""
        if prompt.title != self._title:
            print(f"\n{prompt.title}")
        self._title = prompt.title
        if prompt.reference:
            print(f"Overlay, kept up to date: {self._overlay}")
        print(prompt.text, _keys(prompt), flush=True)

    def poll(self, prompt: Prompt, timeout_s: float) -> Answer | None:
        line = self._next_line(timeout_s)
        if line is None:
            return None
        word, _, note = sanitized(line.strip()).partition(" ")
        word = word.lower().rstrip(",:")
        typed = [choice for choice in prompt.choices if choice is not Choice.STOP and word in (choice, choice[0])]
        is_moving = Choice.STOP in prompt.choices
        is_stop = is_moving and not typed and (self._is_person or word in STOP_LINES)
        if not (typed or is_stop or self._is_person) and (is_moving or not prompt.choices):
            time.sleep(timeout_s)  # it answers a later prompt
            return None
        self._unread = self._unread.partition(b"\n")[2]
        if is_stop:
            return Answer(Choice.STOP)
        is_too_long = len(note) > MAX_NOTE_CHARACTERS
        if typed and not is_too_long and (prompt.takes_note or not note.strip()):  # "go back" is no `go`
            return Answer(typed[0], note.strip())
        if is_moving:
            return Answer(Choice.STOP)
        if not prompt.choices or not (word or self._is_person):
            return None
        problem = f"A note has at most {MAX_NOTE_CHARACTERS} characters." if is_too_long else "That is no answer."
        print(problem, _keys(prompt), flush=True)
        # A script that is out of step would give its later verdicts to the wrong trials.
        return None if self._is_person else Answer(Choice.QUIT)

    def _next_line(self, timeout_s: float) -> str | None:
        """It stays unread."""
        if b"\n" not in self._unread:
            if not self.is_open:
                time.sleep(timeout_s)
            elif select.select([self._descriptor], [], [], timeout_s)[0]:
                typed = os.read(self._descriptor, 4096)
                self.is_open = bool(typed)
                ends_a_line = self._unread or self._is_person  # Ctrl-D stops a motion too
                self._unread += typed or (b"\n" if ends_a_line else b"")
        line, is_whole, _ = self._unread.partition(b"\n")
        return line.decode("utf-8-sig", errors="replace") if is_whole else None


def _keys(prompt: Prompt) -> str:
    keys = ", ".join("Enter: stop" if choice is Choice.STOP else f"{choice[0]}: {choice}" for choice in prompt.choices)
    note = "; a note may follow" if prompt.takes_note else ""
    return f"[{keys}{note}]" if keys else ""
