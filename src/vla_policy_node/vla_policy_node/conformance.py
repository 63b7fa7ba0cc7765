"""Tests that every back end must pass.

Inherit `ModelConformance` in a pytest class, and give it the fixtures `model`, and `inputs`: two different ones.
For a plug-in's class with `infer`, inherit `PolicyConformance`, and name the `policy` and a `suite` that it runs on.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.conformance import InstalledSuite
from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.controller import Controller
from vla_core.geometry import Array
from vla_core.graph import PolicyRequest
from vla_core.robot import Robot
from vla_core.suite import EpisodeSetup, load_suite
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.model import Inputs, Model, Overlap
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.compatibility import require_robot
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.stages.canonical import Canonical, to_canonical

PATIENCE = 600.0  # s for one inference


def _skill(model: Model, inputs: list[Inputs], seed: int) -> Array:
    with model.session(seed, Cancellation()) as predict:
        return np.array([predict(each, Overlap(consumed=int(bool(number)))) for number, each in enumerate(inputs)])


class ModelConformance:
    def test_it_gives_finite_rows_of_the_size_that_it_declares(self, model: Model, inputs: list[Inputs]) -> None:
        chunks, facts = _skill(model, inputs, 0), model.facts(Cancellation())
        assert chunks.ndim == 3 and np.isfinite(chunks).all()
        assert facts.action_size in (0, chunks.shape[2]) and facts.replan <= chunks.shape[1]

    def test_a_skill_repeats_whatever_came_before(self, model: Model, inputs: list[Inputs]) -> None:
        first = _skill(model, inputs, 1)
        _skill(model, inputs[::-1], 2)
        np.testing.assert_array_equal(_skill(model, inputs, 1), first)

    def test_skills_side_by_side_do_not_disturb_each_other(self, model: Model, inputs: list[Inputs]) -> None:
        skills = [(inputs, 1), (inputs[::-1], 2), (inputs, 3)]
        alone = [_skill(model, *skill) for skill in skills]
        with ThreadPoolExecutor(len(skills)) as pool:
            together = list(pool.map(lambda skill: _skill(model, *skill), skills))
        np.testing.assert_allclose(together, alone, atol=0.02)  # a batch rounds differently, in bfloat16 too


class PolicyConformance(InstalledSuite, ModelConformance):
    """Its inputs are the first looks of the suite's first two episodes."""

    policy: str
    checkpoint = ""

    @pytest.fixture(scope="class")
    @classmethod
    def pipeline(cls) -> Iterator[Pipeline]:
        request = PolicyRequest(cls.policy, load_suite(cls.suite).robot, None, PATIENCE, checkpoint=cls.checkpoint)
        with closing(open_model(profile := find_profile(request), "", PATIENCE)) as model:
            yield Pipeline.load(profile, model, Cancellation())

    @pytest.fixture
    def model(self, pipeline: Pipeline) -> Model:
        return pipeline.model

    @pytest.fixture
    def looks(self, robot: Robot, setup: EpisodeSetup) -> list[Canonical]:
        looks = []
        for episode in range(2):
            robot.reset(replace(setup, episode=episode))
            images = {camera.name: robot.frame(camera.name).rgb for camera in robot.spec.cameras}
            instruction = robot.instruction() or load_suite(self.suite).instructions[setup.task]
            looks.append(to_canonical(robot.spec, robot.state(), images, instruction))
        return looks

    @pytest.fixture
    def inputs(self, pipeline: Pipeline, looks: list[Canonical]) -> list[Inputs]:
        return [pipeline.inputs([look]) for look in looks]

    def test_the_guard_takes_its_first_chunk(
        self, pipeline: Pipeline, robot: Robot, setup: EpisodeSetup, looks: list[Canonical]
    ) -> None:
        require_robot(pipeline.profile, pipeline.facts, robot.spec)
        with pipeline.model.session(0, Cancellation()) as session:
            rows = pipeline.predict(session, pipeline.inputs(looks[:1]), Overlap())
        actions, _ = pipeline.actions(robot.spec, looks[0], rows)
        controller = Controller(robot, setup, lockstep=True)
        controller.submit(controller.acquire(["test"]), 0, 0, actions, timing=ChunkTiming(splice=True))
        assert controller.advance() is not None
