"""Calibration of early stopping (`--stop-from`): a threshold from an earlier run that explored to the end."""

from dataclasses import replace
from pathlib import Path

from eqa_nodes import early_stopping
from vla_bringup.graphs.eqa import EqaGraphBuilder
from vla_bringup.graphs.question_suites import QuestionSet
from vla_core.status import Refused
from vla_eval.scoring import read_run
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import Manifest, RunFolder

SETTINGS_THAT_MUST_MATCH = ("policy", "model", "stop_at")


def calibrate_early_stopping(
    builder: EqaGraphBuilder, source: Path, risk: float, selected: QuestionSet
) -> EqaGraphBuilder:
    """Returns the builder with its threshold set, and adds the departure from the protocol to `selected`."""
    run = RunFolder(source)
    current = builder.manifest()
    records = read_run(run)
    stored = run.manifest()
    if not (stored and _has_same_reasoner(stored, current)):
        raise Refused(f"{source} must be a run of the same reasoner and model, without early stopping.")
    calibration_scenes = {record.question.scene for record in records if record.question}
    shared_scenes = calibration_scenes & {question.scene for question in selected.questions.values()}
    if shared_scenes:
        raise Refused(
            f"{source} holds the scene {min(shared_scenes)} too. Calibrate on others, such as with another --seed."
        )
    scores = [_nonconformity_of_truth(run.bag(record.id)) for record in records if record.judge == "key"]
    selected.departures.append(f"it stopped early, as calibrated on {len(scores)} questions for a risk of {risk:g}.")
    return replace(builder, stop_at=early_stopping.conformal_threshold(scores, risk))


def _has_same_reasoner(stored: Manifest, current: Manifest) -> bool:
    """A digest that the stored manifest lacks counts as the same."""
    same_settings = all(stored.settings.get(name) == current.settings[name] for name in SETTINGS_THAT_MUST_MATCH)
    same_contents = all(stored.contents.get(name, value) == value for name, value in current.contents.items())
    return same_settings and same_contents


def _nonconformity_of_truth(bag_path: Path) -> float:
    with open_bag(bag_path) as bag:
        question = bag.first("/question")
        steps = bag.first("/answer").steps
    scores = early_stopping.nonconformity_scores(steps, len(question.choices))
    return scores[question.choices.index(question.reference)]
