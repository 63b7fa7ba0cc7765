"""Frontier exploration with a detector: it looks for the question's subject, and the model verifies each detection."""

import re

from eqa_nodes.detection import crop, detect_subject, relevance_of
from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Answer, ExplorationStep, Reasoner, Shot
from eqa_nodes.prompts import choice_likelihoods, probability_of_yes
from eqa_nodes.question_parsing import asks_existence, asks_surroundings, mentioned_objects
from eqa_nodes.reasoners.choice_scoring import ChoiceScoringStrategy
from vla_core.sites import Pose2D

MIN_RELEVANCE_TO_ASK = 0.1  # below it, the model is not called
MIN_RELEVANCE_IF_PRESENT = 0.4  # if no view reaches it, the subject is taken to be absent
RANDOM_STEP_RADIUS_CELLS = 30


class FrontierStrategy(ChoiceScoringStrategy):
    """Covers the site, and scores the choices wherever the subject is detected."""

    def __init__(self) -> None:
        self._crops: dict[Shot, Shot] = {}

    def score(self, exploration: Exploration, step: ExplorationStep) -> None:
        inquiry = exploration.inquiry
        detection = detect_subject(inquiry, step.shot)
        if not detection or relevance_of(detection) < MIN_RELEVANCE_TO_ASK:
            return
        close_up = crop(step.shot, detection.box)
        confirmation = probability_of_yes(inquiry, [close_up.jpeg], f"Is this a {detection.label}?")
        step.relevance = relevance_of(detection) * confirmation
        if not asks_surroundings(inquiry.question):
            self._crops[step.shot] = close_up
        if inquiry.choices and step.relevance >= MIN_RELEVANCE_TO_ASK:
            question = re.sub(r"\bthe (house|home|apartment)\b", "the picture", inquiry.question)
            shown = self._crops.get(step.shot, step.shot)
            step.likelihoods = choice_likelihoods(inquiry, [shown.jpeg], question, inquiry.choices)

    def evidence(self, step: ExplorationStep) -> list[Shot]:
        close_up = self._crops.get(step.shot)
        return [step.shot, close_up] if close_up else [step.shot]

    def conclude(self, exploration: Exploration) -> Answer:
        """No single view shows that an object is absent, so a rule gives that answer, and not the model."""
        inquiry = exploration.inquiry
        (best_step,) = exploration.most_relevant(1)
        denial = next(filter(_is_denial, inquiry.choices or ["No"]), None)
        if denial and asks_existence(inquiry.question) and best_step.relevance < MIN_RELEVANCE_IF_PRESENT:
            subject = mentioned_objects(inquiry.question)[0]
            inquiry.notes.append(f"The detector found no {subject} in {len(exploration.steps)} views.")
            likelihoods = [1.0 if choice == denial else 0.0 for choice in inquiry.choices]
            return Answer(denial, self.evidence(best_step), likelihoods)
        return super().conclude(exploration)


class RandomWalkStrategy(FrontierStrategy):
    """The baseline for frontier exploration: the same scoring, with random steps."""

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        return exploration.reachable(RANDOM_STEP_RADIUS_CELLS).random_step(exploration.random)


def _is_denial(choice: str) -> bool:
    return choice.casefold().split(",")[0] == "no"


FRONTIER = Reasoner(
    lambda inquiry: Exploration(inquiry).run(FrontierStrategy()), explores=True, detects=True, stops_early=True
)
RANDOM_WALK = Reasoner(
    lambda inquiry: Exploration(inquiry).run(RandomWalkStrategy()), explores=True, detects=True, stops_early=True
)
