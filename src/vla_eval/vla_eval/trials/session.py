"""A session of trials. The arm moves only after the judge's `home` or `go`, and only until the judge stops it."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from vla_core.cancellation import Cancellation
from vla_core.config.files import write_atomically
from vla_core.images import to_jpeg
from vla_core.status import LATCHED_STOP, Code, Ended, Status
from vla_eval.outcomes import read_record
from vla_eval.trials.clients import TrialClients
from vla_eval.trials.judge import Answer, Choice, Judge, Prompt
from vla_eval.trials.schedule import Trial, draw_policy
from vla_eval.trials.sheets import SHEET_FILE, TrialSheet
from vla_runs.run_folder import EpisodeRecord, RunFolder

START_PICTURE = "start.jpg"
FAULT_CODES = (Code.ERROR, Code.BAD_SETUP, Code.BUSY)  # they say nothing about the policy, so nobody judges them
HOME_TEXT = "Take what the gripper holds, and stand clear. The gripper will open, and the arm go home."
VERDICTS = (Choice.SUCCESS, Choice.FAILURE, Choice.REPEAT)
STOPPED_BY_JUDGE = Status(Code.STOPPED, "The judge stopped it.")
INTERRUPTED = Status(Code.CANCELED, "The session was interrupted.")

ResultT = TypeVar("ResultT")


class SessionEnded(Exception):
    """The judge has quit, or the command was interrupted."""


def is_judged(record: EpisodeRecord | None) -> bool:
    return record is not None and record.judge == "person"


@dataclass
class TrialSession:
    """Runs the trials that lack a verdict. `records` holds the run's results, by id."""

    run: RunFolder
    trials: Sequence[Trial]
    policies: Sequence[str]
    records: dict[str, EpisodeRecord]
    clients: TrialClients
    judge: Judge
    interrupted: Cancellation
    _news: str = field(default="", init=False)  # for the next prompt
    _may_tell_hold: bool = field(default=True, init=False)  # a hold that a policy caused would tell the policy

    def complete(self) -> None:
        with suppress(SessionEnded):
            for trial in self.trials:
                while not is_judged(self.records.get(trial.id)):
                    self._advance(trial)

    def _advance(self, trial: Trial) -> None:
        """A trial that moved the arm is judged even after an interruption, or Ctrl-C would drop failures."""
        bag = self.run.bag(trial.id)
        sheet = TrialSheet.read(bag)
        record = self.records.get(trial.id)
        try:
            if sheet and not sheet.verdict and record and record.trial:
                self._ask_verdict(trial, sheet)
            elif self._prepare(trial):
                self._attempt(trial)
        finally:
            self.records.pop(trial.id, None)
            if bag.exists():
                self.records[trial.id] = read_record(self.run, trial.id)
            self.run.write_records(self.records.values())

    def _prepare(self, trial: Trial) -> bool:
        """Whether the arm is home, and the judge has laid the scene out and said `go`."""
        self.run.require_space()
        self._ask(trial, f"{self._tell_hold()}{HOME_TEXT}", Choice.HOME)
        try:
            self.clients.resume()  # before the stop is offered, which it must not undo
            self._may_tell_hold = True
            self._supervise(trial, "The arm goes home.", lambda stopped: self.clients.go_home(trial.job.setup, stopped))
        except Ended as ended:
            self._news = "The arm is not home." + ("" if str(ended) in self._tell_hold() else f" {ended}")
            return False
        text, reference = self._layout_advice(trial)
        self._ask(trial, f"{text} Then stand clear.", Choice.GO, reference=reference)
        return True

    def _tell_hold(self) -> str:
        """Going home clears the arm's faults, so the judge must know of them first."""
        try:
            self.clients.require_running()
        except Ended as hold:
            if self._may_tell_hold and hold.status != LATCHED_STOP:
                return f"The arm holds: {hold} `home` calls `resume`. "
        return ""

    def _layout_advice(self, trial: Trial) -> tuple[str, bytes]:
        picture = self.run.bag(trial.reference) / START_PICTURE
        if not (trial.reference and picture.exists()):
            return "Lay the scene out.", b""
        number = next(each.number for each in self.trials if each.id == trial.reference)
        if trial.earlier_in_round:
            return f"Lay the scene out exactly as in trial {number}, which the overlay shows.", picture.read_bytes()
        return f"Lay the scene out. The overlay shows trial {number}, the first of this task.", picture.read_bytes()

    def _attempt(self, trial: Trial) -> None:
        earlier = (TrialSheet.read(self.run.bag(bag_id)) for bag_id in trial.earlier_in_round)
        policy = draw_policy(self.policies, [sheet.policy for sheet in earlier if sheet])
        sheet = TrialSheet(number=trial.number, policy=policy)
        try:
            picture = self._supervise(trial, "Starting.", lambda stopped: self._look(trial, sheet, stopped))
        except Ended as ended:
            self._news = f"The trial did not start. {ended}"
            return
        bag = self.run.bag(trial.id)
        self.run.archive_attempt(trial.id)
        self.clients.start_episode(trial.id, trial.job)
        sheet.write(bag)
        write_atomically(bag / START_PICTURE, picture)
        status = self._run_policy(trial, policy)
        sheet.ending = status.message
        if status.code in FAULT_CODES:
            sheet.verdict = "error"
        sheet.write(bag)
        self.clients.end_episode(status)
        self._news = self._tell_ending(trial, status)
        self._may_tell_hold = status.code is Code.STOPPED or len(self.policies) == 1
        if self.clients.has_verifier and not (sheet.verdict or sheet.verifier_reason):
            self._ask_verifier(trial, sheet)

    def _look(self, trial: Trial, sheet: TrialSheet, stopped: Cancellation) -> bytes:
        """Takes the verifier's baseline and the trial's picture. A verifier that fails costs only its own verdict."""
        if self.clients.has_verifier:
            try:
                self.clients.take_baseline(trial.job.instruction, stopped)
            except Ended as ended:
                sheet.verifier_reason = str(ended)
        picture = to_jpeg(self.clients.picture())
        self.clients.require_running()
        return picture

    def _run_policy(self, trial: Trial, policy: str) -> Status:
        offers_object = threading.Event()

        def run(stopped: Cancellation) -> Status:
            return self.clients.run_policy(policy, trial.job, stopped, offers_object.set)

        limit_s = self.clients.time_limit_s(trial.job)
        handover = (offers_object, lambda: self.clients.confirm_handover(policy))
        try:
            return self._supervise(trial, f"Running, for at most {limit_s:.0f} s.", run, limit_s, handover)
        except Ended as ended:
            return ended.status

    def _tell_ending(self, trial: Trial, status: Status) -> str:
        is_blind = len(self.policies) > 1
        if status.code in FAULT_CODES:
            cause = f"Its cause, in {self.run.bag(trial.id) / SHEET_FILE}, tells the policy." if is_blind else ""
            return f"A fault ended the trial, so it is run again. {cause or status.message}"
        if status.code is Code.STOPPED:
            return "The arm was stopped."
        return "" if is_blind else status.message

    def _ask_verifier(self, trial: Trial, sheet: TrialSheet) -> None:
        """Before the judge touches the scene. The judge is not told its verdict."""
        work = ThreadPoolExecutor(1)
        verdict = work.submit(self.clients.verify, trial.job.instruction, self.interrupted)
        with work:
            self.judge.ask(Prompt(self._title(trial), "Leave the scene as it is, for the verifier.", ()), verdict.done)
        try:
            sheet.verifier_verdict = "success" if verdict.result().verdict == "completed" else "failure"
            sheet.verifier_reason = verdict.result().reason
        except Ended as ended:
            sheet.verifier_reason = str(ended)
        sheet.write(self.run.bag(trial.id))

    def _ask_verdict(self, trial: Trial, sheet: TrialSheet) -> None:
        answer = self._ask(trial, "The trial has ended. How did it go?", *VERDICTS, takes_note=True)
        judged = TrialSheet.model_validate(sheet.model_dump() | {"verdict": answer.choice.value, "note": answer.note})
        judged.write(self.run.bag(trial.id))

    def _ask(
        self, trial: Trial, text: str, *choices: Choice, takes_note: bool = False, reference: bytes = b""
    ) -> Answer:
        """While the arm holds. Raises `SessionEnded` for `quit`."""

        def is_interrupted() -> bool:
            self.clients.check()
            return self.interrupted.is_set()

        if is_interrupted():
            raise SessionEnded
        prompt = Prompt(
            self._title(trial), f"{self._news} {text}".strip(), (*choices, Choice.QUIT), takes_note, reference
        )
        self._news = ""
        answer = self.judge.ask(prompt, is_interrupted)
        if answer is None or answer.choice is Choice.QUIT:
            raise SessionEnded
        return answer

    def _supervise(
        self,
        trial: Trial,
        text: str,
        motion: Callable[[Cancellation], ResultT],
        limit_s: float = float("inf"),
        handover: tuple[threading.Event, Callable[[], None]] | None = None,
    ) -> ResultT:
        """Runs `motion` while the judge can stop it. Raises `Ended` if the judge, Ctrl-C or the time limit does."""
        if self.interrupted.is_set():
            INTERRUPTED.check()
        stopped = Cancellation()
        deadline = time.monotonic() + limit_s
        offers_object, confirm = handover or (threading.Event(), lambda: None)
        with ThreadPoolExecutor(1) as pool:
            running: Future[ResultT] = pool.submit(motion, stopped)

            def is_over() -> bool:
                return running.done() or self.interrupted.is_set() or time.monotonic() > deadline

            try:
                answer = None
                while not (is_over() or (answer and answer.choice is Choice.STOP)):
                    prompt = Prompt(self._title(trial), text, (Choice.STOP,))
                    if offers_object.is_set():
                        offers_object.clear()
                        question = "The arm is holding it out. Do you have hold of it?"
                        prompt = Prompt(prompt.title, question, (Choice.YES, Choice.STOP))
                    answer = self.judge.ask(prompt, lambda: is_over() or offers_object.is_set())
                    if answer and answer.choice is Choice.YES:
                        confirm()
            finally:
                is_cut_short = not running.done()
                if is_cut_short:
                    try:
                        self.clients.stop()
                    finally:
                        stopped.set()
        if answer and answer.choice is Choice.STOP:
            STOPPED_BY_JUDGE.check()
        if is_cut_short:
            out_of_time = Status(Code.TIMEOUT, f"The time limit of {limit_s:g} s ran out.")
            (INTERRUPTED if self.interrupted.is_set() else out_of_time).check()
        return running.result()

    def _title(self, trial: Trial) -> str:
        return f"Trial {trial.number} of {len(self.trials)}: {trial.job.instruction}"
