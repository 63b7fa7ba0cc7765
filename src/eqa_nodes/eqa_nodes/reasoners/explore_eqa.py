"""Explore-EQA: the model alone says how relevant a view is, and which way looks promising."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.special import softmax

from eqa_nodes.exploration import Exploration, ExplorationStep
from eqa_nodes.inquiry import Reasoner, Shot
from eqa_nodes.prompts import affirms, weigh
from eqa_nodes.reasoners.choice_scoring import Weighing
from vla_core.sites import CAMERA, Pose2D

LETTERS = "ABC"
UNGUIDED = 2  # steps at the start, while the values say little
TEMPERATURE = 0.5  # of the semantic values
GREED = 3  # the power of a viewpoint's worth in its odds
AHEAD = np.linspace(0, 2, 5)[:, None]  # m from a viewpoint, along which its value is read


class ExploreEqa(Weighing):
    def weigh(self, exploration: Exploration, step: ExplorationStep) -> None:
        inquiry, picture = exploration.inquiry, [step.shot.jpeg]
        if (step.shot.rgb.max(axis=2) == 0).mean() >= 0.5:  # outside the scan
            return
        step.relevance = affirms(inquiry, picture, f'Does this view show enough to answer "{inquiry.question}"?')
        if inquiry.choices:
            step.likelihoods = weigh(inquiry, picture, inquiry.question, inquiry.choices)

    def next_stand(self, exploration: Exploration) -> Pose2D | None:
        if not (viewpoints := exploration.viewpoints()):
            return None
        _vote(exploration, np.array([each.goal[:2] for each in viewpoints]))
        odds = GREED * np.log([each.worth for each in viewpoints])
        for index, (x, y, yaw) in enumerate(each.goal for each in viewpoints if len(exploration.steps) > UNGUIDED):
            values = exploration.floor.value(np.array([x, y]) + AHEAD * (np.cos(yaw), np.sin(yaw)))
            odds[index] += (values[0] + values[1:].mean()) / TEMPERATURE
        return viewpoints[exploration.random.choice(len(viewpoints), p=softmax(odds))].step


def _vote(exploration: Exploration, points: np.ndarray) -> None:
    """Letters go on up to three of the points that are in view, and the model picks among them."""
    inquiry, step = exploration.inquiry, exploration.now
    assert step.shot.depth is not None
    picture, marked = Image.fromarray(step.shot.rgb), list[np.ndarray]()
    pen = ImageDraw.Draw(picture)
    projected = step.stand.camera.local(np.pad(points, ((0, 0), (0, 1)))) @ CAMERA.intrinsics.T
    for point, (u, v, z) in zip(points, projected, strict=True):
        in_view = 0 <= u < CAMERA.width * z and 0 <= v < CAMERA.height * z
        if len(marked) < len(LETTERS) and in_view and step.shot.depth[int(v / z), int(u / z)] > z - 0.3:
            pen.circle((u / z, v / z), 18, "white", "black", 2)
            pen.text((u / z, v / z), LETTERS[len(marked)], "black", anchor="mm", font_size=26)
            marked.append(point)
    if len(marked) > 1:
        aim = f'To answer "{inquiry.question}",'
        lettered = [Shot("", np.asarray(picture)).jpeg]
        local = weigh(
            inquiry, lettered, f"{aim} which marked direction would you explore?", list(LETTERS[: len(marked)])
        )
        overall = (
            np.exp(affirms(inquiry, [step.shot.jpeg], f"{aim} is any direction here worth exploring?") / TEMPERATURE)
            / 3
        )
        for point, share in zip(marked, local, strict=True):
            exploration.floor.vote(point, share * len(marked) / 3 * overall)


EXPLORE_EQA = Reasoner(lambda inquiry: Exploration(inquiry).run(ExploreEqa()), explores=True, stops_early=True)
