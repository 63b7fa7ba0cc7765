"""The detector looks out for the question's subject, and the model checks each find and answers from it."""

import re

from eqa_nodes.detection import crop, relevance_of, subject_in
from eqa_nodes.exploration import Exploration, ExplorationStep
from eqa_nodes.inquiry import Answer, Reasoner, Shot
from eqa_nodes.prompts import affirms, weigh
from eqa_nodes.question_parsing import asks_existence, asks_surroundings, things_in
from eqa_nodes.reasoners.choice_scoring import Weighing
from vla_core.sites import Pose2D

WORTH_ASKING, FOUND = 0.1, 0.4  # relevances


class Frontier(Weighing):
    def __init__(self) -> None:
        self._crops: dict[Shot, Shot] = {}

    def weigh(self, exploration: Exploration, step: ExplorationStep) -> None:
        inquiry = exploration.inquiry
        found = subject_in(inquiry, step.shot)
        if not found or relevance_of(found) < WORTH_ASKING:
            return
        close = crop(step.shot, found.box)
        step.relevance = relevance_of(found) * affirms(inquiry, [close.jpeg], f"Is this a {found.label}?")
        if not asks_surroundings(inquiry.question):
            self._crops[step.shot] = close
        if inquiry.choices and step.relevance >= WORTH_ASKING:
            question = re.sub(r"\bthe (house|home|apartment)\b", "the picture", inquiry.question)
            step.likelihoods = weigh(inquiry, [self.shown(step)[-1].jpeg], question, inquiry.choices)

    def shown(self, step: ExplorationStep) -> list[Shot]:
        return [step.shot, *filter(None, [self._crops.get(step.shot)])]

    def conclude(self, exploration: Exploration) -> Answer:
        """No view shows that a thing is absent, so that answer is a rule's."""
        inquiry, (best,) = exploration.inquiry, exploration.most_relevant(1)
        denial = next((choice for choice in inquiry.choices or ["No"] if choice.casefold().split(",")[0] == "no"), None)
        if denial and asks_existence(inquiry.question) and best.relevance < FOUND:
            inquiry.notes.append(
                f"The detector found no {things_in(inquiry.question)[0]} in {len(exploration.steps)} views."
            )
            return Answer(denial, self.shown(best), [float(choice == denial) for choice in inquiry.choices])
        return super().conclude(exploration)


class RandomWalk(Frontier):
    def next_stand(self, exploration: Exploration) -> Pose2D | None:
        return exploration.surroundings(30).anywhere(exploration.random)


FRONTIER = Reasoner(lambda inquiry: Exploration(inquiry).run(Frontier()), explores=True, detects=True, stops_early=True)
RANDOM_WALK = Reasoner(
    lambda inquiry: Exploration(inquiry).run(RandomWalk()), explores=True, detects=True, stops_early=True
)
