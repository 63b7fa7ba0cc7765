"""Explore-EQA: the model alone says how relevant a view is, and which direction looks promising."""

import numpy as np
from scipy.special import softmax

from eqa_nodes.exploration import Exploration
from eqa_nodes.frontier_marks import draw_marks, steps_left, visible_pixel
from eqa_nodes.inquiry import ExplorationStep, Reasoner
from eqa_nodes.prompts import choice_likelihoods, probability_of_yes
from eqa_nodes.reasoners.choice_scoring import ChoiceScoringStrategy
from vla_core.sites import Pose2D

MARK_LETTERS = "ABC"
MAX_BLACK_SHARE = 0.5  # a view with more black pixels looks out of the scan
UNGUIDED_STEPS = 2  # at the start, while the semantic values say little
VALUE_TEMPERATURE = 0.5
GLOBAL_VALUE_DIVISOR = 3
UTILITY_EXPONENT = 3  # in a viewpoint's odds of being chosen
VALUE_LOOKAHEAD_M = np.linspace(0, 2, 5)[:, None]  # along a viewpoint's heading, where its value is read


class ExploreEqaStrategy(ChoiceScoringStrategy):
    """Samples the next viewpoint by its utility, and by the semantic values that the model gave the floor."""

    def score(self, exploration: Exploration, step: ExplorationStep) -> None:
        if (step.shot.rgb.max(axis=2) == 0).mean() >= MAX_BLACK_SHARE:
            return
        inquiry = exploration.inquiry
        view = [step.shot.jpeg]
        prompt = f'Does this view show enough to answer "{inquiry.question}"?'
        step.relevance = probability_of_yes(inquiry, view, prompt)
        if inquiry.choices:
            step.likelihoods = choice_likelihoods(inquiry, view, inquiry.question, inquiry.choices)

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        viewpoints = exploration.viewpoints()
        if not viewpoints:
            return None
        _add_semantic_values(exploration, np.array([viewpoint.goal[:2] for viewpoint in viewpoints]))
        logits = UTILITY_EXPONENT * np.log([viewpoint.utility for viewpoint in viewpoints])
        if len(exploration.steps) > UNGUIDED_STEPS:
            for index, viewpoint in enumerate(viewpoints):
                x, y, yaw = viewpoint.goal
                points = np.array([x, y]) + VALUE_LOOKAHEAD_M * (np.cos(yaw), np.sin(yaw))
                values = exploration.floor.semantic_value(points)
                logits[index] += (values[0] + values[1:].mean()) / VALUE_TEMPERATURE
        chosen = exploration.random.choice(len(viewpoints), p=softmax(logits))
        return viewpoints[chosen].first_step


def _add_semantic_values(exploration: Exploration, points: np.ndarray) -> None:
    """Visual prompting: the model's pick among marked points is their local value, scaled by the whole view's."""
    inquiry = exploration.inquiry
    step = exploration.current
    visible = [(point, pixel) for point in points if (pixel := visible_pixel(step.shot, point))]
    marks = dict(zip(MARK_LETTERS, visible, strict=False))
    count = len(marks)
    if count < 2:
        return
    marked = draw_marks(step.shot, {letter: pixel for letter, (_, pixel) in marks.items()})
    aim = f'To answer "{inquiry.question}",'
    question = f"{steps_left(exploration)} {aim} which marked direction would you explore?"
    local_values = choice_likelihoods(inquiry, [marked.jpeg], question, list(marks))
    promise = probability_of_yes(inquiry, [step.shot.jpeg], f"{aim} is any direction here worth exploring?")
    global_value = np.exp(promise / VALUE_TEMPERATURE) / GLOBAL_VALUE_DIVISOR
    for (point, _), local_value in zip(marks.values(), local_values, strict=True):
        exploration.floor.add_semantic_value(point, local_value * count / len(MARK_LETTERS) * global_value)


EXPLORE_EQA = Reasoner(lambda inquiry: Exploration(inquiry).run(ExploreEqaStrategy()), explores=True, stops_early=True)
