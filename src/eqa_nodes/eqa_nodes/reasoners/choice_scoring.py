"""What explorers share that weigh the choices at each view, and may stop early."""

import numpy as np

from eqa_nodes.early_stopping import settled
from eqa_nodes.exploration import Exploration, ExplorationStep, Tour
from eqa_nodes.inquiry import Answer, Shot
from eqa_nodes.prompts import answer_from

FRAMES = 3  # for an answer in free text


class Weighing(Tour):
    def weigh(self, exploration: Exploration, step: ExplorationStep) -> None:
        """Give the step its relevance, and for multiple choice its likelihoods."""
        raise NotImplementedError

    def shown(self, step: ExplorationStep) -> list[Shot]:
        return [step.shot]

    def consider(self, exploration: Exploration) -> Answer | None:
        self.weigh(exploration, exploration.now)
        inquiry = exploration.inquiry
        return self.conclude(exploration) if settled(exploration.steps, len(inquiry.choices), inquiry.stop_at) else None

    def conclude(self, exploration: Exploration) -> Answer:
        """Each choice is as good as the view that speaks most for it."""
        inquiry, weighed = (
            exploration.inquiry,
            [step for step in exploration.steps if step.likelihoods and step.relevance],
        )
        if not weighed:
            return answer_from(
                inquiry, [shot for step in exploration.most_relevant(FRAMES) for shot in self.shown(step)]
            )
        weights = np.array([step.relevance * np.array(step.likelihoods) for step in weighed])
        best = weighed[int(weights.max(axis=1).argmax())]
        return Answer.likeliest(inquiry.choices, weights.max(axis=0).tolist(), self.shown(best))
