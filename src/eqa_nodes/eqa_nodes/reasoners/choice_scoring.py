"""Choice scoring: the base of the strategies that score the choices at each view, and can therefore stop early."""

from abc import ABC, abstractmethod

import numpy as np

from eqa_nodes.early_stopping import is_settled
from eqa_nodes.exploration import CoverageStrategy, Exploration
from eqa_nodes.inquiry import Answer, ExplorationStep, Shot
from eqa_nodes.prompts import answer_from

FREE_TEXT_VIEWS = 3  # that an answer in free text is given from


class ChoiceScoringStrategy(CoverageStrategy, ABC):
    """Scores each view, and stops when conformal prediction leaves one choice."""

    @abstractmethod
    def score(self, exploration: Exploration, step: ExplorationStep) -> None:
        """Sets the step's relevance and, for multiple choice, its likelihoods."""

    def evidence(self, step: ExplorationStep) -> list[Shot]:
        return [step.shot]

    def assess(self, exploration: Exploration) -> Answer | None:
        self.score(exploration, exploration.current)
        inquiry = exploration.inquiry
        if is_settled(exploration.steps, len(inquiry.choices), inquiry.stop_at):
            return self.conclude(exploration)
        return None

    def conclude(self, exploration: Exploration) -> Answer:
        """A choice's weight is its greatest product of relevance and likelihood in any view.

        Without logprobs, views that disagree would tie, so they vote: the products are added.
        """
        inquiry = exploration.inquiry
        scored = [step for step in exploration.steps if step.likelihoods and step.relevance]
        if not scored:
            shots = [shot for step in exploration.most_relevant(FREE_TEXT_VIEWS) for shot in self.evidence(step)]
            return answer_from(inquiry, shots)
        weights = np.array([step.relevance * np.array(step.likelihoods) for step in scored])
        by_choice = weights.sum(axis=0) if inquiry.model.chose_by_word else weights.max(axis=0)
        best_step = scored[int(weights[:, by_choice.argmax()].argmax())]
        return Answer.likeliest(inquiry.choices, by_choice.tolist(), self.evidence(best_step))
