"""report.html for questions: the marks, and for some questions the map and the frames that were cited."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vla_core.images import from_file, to_jpeg
from vla_core.status import Fault
from vla_eval.questions.metrics import worded
from vla_eval.reports.report import render
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

EACH, MAX_FRAMES, THUMBNAIL = 3, 8, 320  # questions of a category and outcome, frames of one, and pixels


def write_report(
    run: RunFolder, manifest: Manifest | None, records: Sequence[EpisodeRecord], summary: dict[str, Any]
) -> None:
    details, shown = list[dict[str, Any]](), Counter[tuple[str, str]]()
    for record in records:
        if record.question and record.outcome != "error":
            shown[kind := (record.question.category, record.outcome)] += 1
            if len(details) < 60 and (shown[kind] <= EACH or not record.judge):
                with suppress(Fault), open_bag(run.bag(record.id)) as bag:
                    details.append(_detail(record, bag.first("/question"), bag.first("/answer")))
    page = {"manifest": manifest, "records": records, "summary": summary, "details": details, "worded": worded}
    run.write("report.html", render("questions.html.j2", **page))


def _detail(record: EpisodeRecord, question: Any, answer: Any) -> dict[str, Any]:
    frames = answer.evidence[:: len(answer.evidence) // (MAX_FRAMES + 1) + 1]
    return {
        "record": record,
        "choices": list(zip(question.choices, answer.likelihoods, strict=False)),
        "notes": answer.notes,
        "map": b64encode(answer.map.data).decode(),
        "frames": {
            each.header.frame_id: b64encode(to_jpeg(from_file(bytes(each.data)), THUMBNAIL)).decode() for each in frames
        },
    }
