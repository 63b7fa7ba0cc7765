"""Task supervision for an MCP back end."""

import threading
import time

from vla_core.cancellation import Cancellation
from vla_core.control.lease import Leases
from vla_core.mission import Verdict
from vla_core.status import LATCHED_STOP, Code, Ended, Failed, Fault, Status
from vla_planner.mcp.backend.session import BackendSession

STATUS_POLL_S = 0.2  # between looks at the lease and at the back end's state
NO_VERDICT = Verdict("continue", "The back end gave no verdict before the skill ended.")


class BackendTasks:
    """Runs a back end's tasks under our own robot's rules: one owner, a deadline, and a stop on every way out."""

    def __init__(self, session: BackendSession) -> None:
        self.leases = Leases(lockstep=False)
        self._session = session
        self._stopped = False
        self._running = False
        self._verdict = NO_VERDICT
        self._ended = Cancellation()
        self._lease_lock = threading.Lock()
        self._verdict_lock = threading.Lock()
        self._task_lock = threading.Lock()  # held until the back end has been told to stop

    def run(self, instruction: str, mode: str, lease_owner: str, timeout: float, canceled: Cancellation) -> None:
        with self._lease_lock:
            self.require_free()
            lease = self.leases.acquire([lease_owner or "caller"], timeout, time.time())
            self._verdict = NO_VERDICT
            self._ended = Cancellation()
        with self._task_lock, canceled.calling(lambda: self._end(Status(Code.CANCELED, "Canceled."))):
            try:
                self.leases.check(lease)
                self._session.ask("vla_start", instruction=instruction, completion_mode=mode, verify_mode="manual")
                self._running = True
                if not self._wait_for_completion():
                    self.leases.check(lease)  # raises why it ended
            finally:
                self._running = False
                try:
                    self._session.ask("vla_stop")
                finally:
                    self._end(Status(Code.CANCELED, "The task has ended."))

    def verdict(self, moment: str) -> Verdict:
        """The back end judges only while a task runs, so after that its last word stands."""
        if moment.endswith("baseline"):
            return NO_VERDICT
        with self._verdict_lock:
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

    def expire_lease(self) -> None:
        self.leases.heard("caller")
        if lapse := self.leases.lapse(STATUS_POLL_S, time.time()):
            self._end(lapse)

    def dismiss(self, lease_owner: str) -> None:
        """Returns once the back end has been told."""
        with self._lease_lock:
            self.leases.dismiss(lease_owner)
            if self.leases.held_by(lease_owner):
                self._end(Status(Code.CANCELED, "Canceled."))
        with self._task_lock:
            pass

    def stop(self) -> None:
        with self._lease_lock:
            self._stopped = True
            self._end(LATCHED_STOP)

    def resume(self) -> None:
        self._stopped = False

    def close(self) -> None:
        self.stop()
        with self._task_lock:
            self._session.close()

    def _wait_for_completion(self) -> bool:
        """Returns False if the lease ends first."""
        while not self._ended.wait(STATUS_POLL_S):
            status = self._session.ask("vla_status")
            state = status.get("state")
            if state == "failed":
                raise Failed(f"The back end says that the task failed: {status.get('error')}")
            if state in ("stopped", "idle"):
                raise Ended("The task was stopped at the back end.", Code.STOPPED)
            if state == "completed":
                with self._verdict_lock:
                    if self._verdict.verdict != "completed":
                        self._verdict = Verdict("completed", "The back end says that the task is completed.")
                return True
        return False

    def _end(self, why: Status) -> None:
        self.leases.end(why)
        self._ended.set()
