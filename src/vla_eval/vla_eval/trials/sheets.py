"""Trial sheets: `trial.json` beside each bag holds what is known only once the bag is closed, such as the verdict."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from vla_core.config.files import write_atomically
from vla_core.redaction import redact
from vla_core.status import Fault, Refused
from vla_eval.trials.blinding import is_blinded
from vla_runs.run_folder import EpisodeRecord, RunFolder, TrialFacts

SHEET_FILE = "trial.json"
NOT_JUDGED = "The trial has no verdict yet."


class TrialSheet(BaseModel):
    """One attempt at a trial."""

    number: int  # from 1, in the order in which the trials run
    policy: str
    ending: str = ""  # how the policy's run ended, in the stack's words
    verdict: Literal["", "success", "failure", "repeat", "error"] = ""  # the last is the stack's own
    note: str = ""
    verifier_verdict: Literal["", "success", "failure"] = ""
    verifier_reason: str = ""

    @classmethod
    def read(cls, bag: Path) -> "TrialSheet | None":
        file = bag / SHEET_FILE
        try:
            return cls.model_validate_json(file.read_text("utf-8-sig"))
        except FileNotFoundError:
            return None
        except (ValidationError, UnicodeError):
            raise Refused(f"{file} is damaged. Its `verdict` is success or failure, in JSON.") from None

    def write(self, bag: Path) -> None:
        write_atomically(bag / SHEET_FILE, redact(self.model_dump_json(indent=2)).encode() + b"\n")


def with_verdict(run: RunFolder, record: EpisodeRecord) -> EpisodeRecord:
    """The record of a trial's bag, with the person's verdict. While the run is blinded, nothing tells its policy."""
    sheet = TrialSheet.read(run.bag(record.id))
    if sheet is None:
        raise Fault(f"The trial has no {SHEET_FILE}.")
    if is_blinded(run.manifest()):
        sheet = TrialSheet(number=sheet.number, policy="", verdict=sheet.verdict, note=sheet.note)
        record = record.model_copy(update={"reader": None, "mission": None})
    facts = TrialFacts(**sheet.model_dump(exclude={"verdict"}))
    fields: dict[str, str | None]
    if sheet.verdict in ("success", "failure"):
        reason = sheet.note or f"The person judged it a {sheet.verdict}."
        fields = {"outcome": sheet.verdict, "reason": reason, "judge": "person"}
    else:
        has_fault = sheet.verdict == "error" and sheet.ending
        fields = {"outcome": "error", "reason": sheet.ending if has_fault else NOT_JUDGED, "judge": None}
    return record.model_copy(update=fields | {"trial": facts})


def discarded_sheets(run: RunFolder) -> list[TrialSheet]:
    """Of the attempts that were run again."""
    sheets = map(TrialSheet.read, sorted(run.path.glob("attempts/*/")))
    return [sheet for sheet in sheets if sheet]
