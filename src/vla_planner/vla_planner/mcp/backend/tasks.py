"""Runs a back end's tasks under the rules of our own robot: one owner, a deadline, and a stop on every way out."""

import threading
import time

from vla_core.cancellation import Cancellation
from vla_core.control.controller import PATIENCE
from vla_core.control.lease import Leases
from vla_core.mission import Verdict
from vla_core.status import LATCHED_STOP, Code, Ended, Failed, Fault, Status
from vla_planner.mcp.backend.session import BackendSession

WATCH = 0.2  # s between looks at the lease and at the back end's state
UNJUDGED = Verdict("continue", "The back end gave no verdict before the skill ended.")


class BackendTasks:
    def __init__(self, session: BackendSession) -> None:
        self._session, self.leases = session, Leases(PATIENCE[False])
        self._stopped, self._running = False, False
        self._verdict, self._ended = UNJUDGED, Cancellation()
        self._owner, self._asking, self._moving = threading.Lock(), threading.Lock(), threading.Lock()

    def run(self, instruction: str, mode: str, lease_owner: str, timeout: float, canceled: Cancellation) -> None:
        with self._owner:
            self.require_free()
            lease = self.leases.acquire([lease_owner or "caller"], timeout, time.time())
            self._verdict, self._ended = UNJUDGED, Cancellation()
        with self._moving, canceled.calling(lambda: self._end(Status(Code.CANCELED, "Canceled."))):
            try:
                self.leases.check(lease)
                self._session.ask("vla_start", instruction=instruction, completion_mode=mode, verify_mode="manual")
                self._running = True
                while not self._ended.wait(WATCH):
                    status = self._session.ask("vla_status")
                    if status.get("state") == "failed":
                        raise Failed(f"The back end says that the task failed: {status.get('error')}")
                    if status.get("state") in ("stopped", "idle"):
                        raise Ended("The task was stopped at the back end.", Code.STOPPED)
                    if status.get("state") == "completed":
                        with self._asking:
                            if self._verdict.verdict != "completed":
                                self._verdict = Verdict("completed", "The back end says that the task is completed.")
                        return
                self.leases.check(lease)
            finally:
                self._running = False
                try:
                    self._session.ask("vla_stop")
                finally:
                    self._end(Status(Code.CANCELED, "The task has ended."))

    def verdict(self, moment: str) -> Verdict:
        """The back end judges only while a task runs, so after that its last word stands."""
        if moment.endswith("baseline"):
            return UNJUDGED
        with self._asking:
            if moment == "running" and self._running and self._verdict.verdict == "continue":
                try:
                    answer = self._session.ask("vla_verify_once")
                except Fault:
                    if self._running and self._session.ask("vla_status").get("state") == "running":
                        raise
                    return self._verdict  # it ended meanwhile, and `run` says how
                if answer.get("verdict") not in ("completed", "continue", "failed"):
                    raise Fault(f"The back end's verifier cannot judge: {answer.get('reason') or answer}")
                self._verdict = Verdict(answer["verdict"], str(answer.get("reason") or "The back end gave no reason."))
            return self._verdict

    def require_free(self) -> None:
        if self._stopped:
            LATCHED_STOP.check()
        self.leases.require_free()

    def watch(self) -> None:
        self.leases.heard("caller")
        if lapse := self.leases.lapse(WATCH, time.time()):
            self._end(lapse)

    def dismiss(self, lease_owner: str) -> None:
        """Returns once the back end has been told."""
        with self._owner:
            self.leases.dismiss(lease_owner)
            if self.leases.held_by(lease_owner):
                self._end(Status(Code.CANCELED, "Canceled."))
        with self._moving:
            pass

    def stop(self) -> None:
        with self._owner:
            self._stopped = True
            self._end(LATCHED_STOP)

    def resume(self) -> None:
        self._stopped = False

    def close(self) -> None:
        self.stop()
        with self._moving:
            self._session.close()

    def _end(self, why: Status) -> None:
        self.leases.end(why)
        self._ended.set()
