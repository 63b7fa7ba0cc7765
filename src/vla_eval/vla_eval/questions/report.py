"""The HTML report of a question run: the scores, and for some questions the map and the cited frames."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vla_core.images import decode_image, to_jpeg
from vla_core.status import Fault
from vla_eval.questions.metrics import format_metrics
from vla_eval.reports.report import render_template
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

EXAMPLES_PER_GROUP = 3  # questions shown for each category and outcome
MAX_DETAILED_QUESTIONS = 60
MAX_CITED_FRAMES = 8  # shown for one question
FRAME_THUMBNAIL_PX = 320


def write_question_report(
    run: RunFolder, manifest: Manifest | None, records: Sequence[EpisodeRecord], summary: dict[str, Any]
) -> None:
    details: list[dict[str, Any]] = []
    group_sizes = Counter[tuple[str, str]]()
    for record in records:
        if not record.question or record.outcome == "error":
            continue
        group = (record.question.category, record.outcome)
        group_sizes[group] += 1
        is_example = group_sizes[group] <= EXAMPLES_PER_GROUP or not record.judge
        if is_example and len(details) < MAX_DETAILED_QUESTIONS:
            with suppress(Fault), open_bag(run.bag(record.id)) as bag:
                details.append(_detail(record, bag.first("/question"), bag.first("/answer")))
    page = render_template(
        "questions.html.j2",
        manifest=manifest,
        records=records,
        summary=summary,
        details=details,
        format_metrics=format_metrics,
    )
    run.write("report.html", page)


def _detail(record: EpisodeRecord, question: Any, answer: Any) -> dict[str, Any]:
    stride = len(answer.evidence) // (MAX_CITED_FRAMES + 1) + 1
    frames = answer.evidence[::stride]
    return {
        "record": record,
        "choices": list(zip(question.choices, answer.likelihoods, strict=False)),
        "notes": answer.notes,
        "map": b64encode(answer.map.data).decode(),
        "frames": {
            frame.header.frame_id: b64encode(to_jpeg(decode_image(bytes(frame.data)), FRAME_THUMBNAIL_PX)).decode()
            for frame in frames
        },
    }
