"""Explore-EQA: the model alone says how relevant a view is, and which direction looks promising."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.special import softmax

from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import ExplorationStep, Reasoner, Shot
from eqa_nodes.prompts import choice_likelihoods, probability_of_yes
from eqa_nodes.reasoners.choice_scoring import ChoiceScoringStrategy
from vla_core.sites import SITE_CAMERA, Pose2D

MARK_LETTERS = "ABC"
MARK_RADIUS_PX = 18
MARK_FONT_PX = 26
OCCLUSION_TOLERANCE_M = 0.3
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
    marked_image, marked_points = _mark_visible_points(step, points)
    count = len(marked_points)
    if count < 2:
        return
    aim = f'To answer "{inquiry.question}",'
    local_values = choice_likelihoods(
        inquiry, [marked_image.jpeg], f"{aim} which marked direction would you explore?", list(MARK_LETTERS[:count])
    )
    promise = probability_of_yes(inquiry, [step.shot.jpeg], f"{aim} is any direction here worth exploring?")
    global_value = np.exp(promise / VALUE_TEMPERATURE) / GLOBAL_VALUE_DIVISOR
    for point, local_value in zip(marked_points, local_values, strict=True):
        exploration.floor.add_semantic_value(point, local_value * count / len(MARK_LETTERS) * global_value)


def _mark_visible_points(step: ExplorationStep, points: np.ndarray) -> tuple[Shot, list[np.ndarray]]:
    """The view with a letter on each of the first visible points of the floor, and those points."""
    depth = step.shot.depth
    assert depth is not None
    image = Image.fromarray(step.shot.rgb)
    draw = ImageDraw.Draw(image)
    on_floor = np.pad(points, ((0, 0), (0, 1)))
    projected = step.pose.camera.local(on_floor) @ SITE_CAMERA.intrinsics.T
    marked: list[np.ndarray] = []
    for point, (u, v, z) in zip(points, projected, strict=True):
        if len(marked) == len(MARK_LETTERS):
            break
        is_in_frame = 0 <= u < SITE_CAMERA.width * z and 0 <= v < SITE_CAMERA.height * z
        if is_in_frame and depth[int(v / z), int(u / z)] > z - OCCLUSION_TOLERANCE_M:
            pixel = (u / z, v / z)
            draw.circle(pixel, MARK_RADIUS_PX, fill="white", outline="black", width=2)
            draw.text(pixel, MARK_LETTERS[len(marked)], "black", anchor="mm", font_size=MARK_FONT_PX)
            marked.append(point)
    return Shot("", np.asarray(image)), marked


EXPLORE_EQA = Reasoner(lambda inquiry: Exploration(inquiry).run(ExploreEqaStrategy()), explores=True, stops_early=True)
