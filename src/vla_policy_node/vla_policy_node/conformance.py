"""Conformance tests that every policy back end must pass.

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
from vla_policy_node.stages.canonical import CanonicalObservation, DepthView, to_canonical

CONFORMANCE_TIMEOUT_S = 600.0  # of one inference


def _run_skill(model: Model, inputs: list[Inputs], seed: int) -> Array:
    with model.session(seed, Cancellation()) as predict:
        chunks = [predict(inputs[0], Overlap())]
        chunks += [predict(later, Overlap(consumed=1)) for later in inputs[1:]]
    return np.array(chunks)


class ModelConformance:
    """The tests of a `Model`: finite rows, and sessions that are repeatable and independent."""

    def test_it_gives_finite_rows_of_the_size_that_it_declares(self, model: Model, inputs: list[Inputs]) -> None:
        chunks = _run_skill(model, inputs, 0)
        info = model.facts(Cancellation())
        assert chunks.ndim == 3 and np.isfinite(chunks).all()
        assert info.action_size in (0, chunks.shape[2]) and info.replan <= chunks.shape[1]

    def test_a_skill_repeats_whatever_came_before(self, model: Model, inputs: list[Inputs]) -> None:
        first = _run_skill(model, inputs, 1)
        _run_skill(model, inputs[::-1], 2)
        np.testing.assert_array_equal(_run_skill(model, inputs, 1), first)

    def test_skills_side_by_side_do_not_disturb_each_other(self, model: Model, inputs: list[Inputs]) -> None:
        skills = [(inputs, 1), (inputs[::-1], 2), (inputs, 3)]
        alone = [_run_skill(model, *skill) for skill in skills]
        with ThreadPoolExecutor(len(skills)) as pool:
            together = list(pool.map(lambda skill: _run_skill(model, *skill), skills))
        np.testing.assert_allclose(together, alone, atol=0.02)  # a batch rounds differently, in bfloat16 too


class PolicyConformance(InstalledSuite, ModelConformance):
    """The tests of a policy plug-in. Its inputs are the first observations of the suite's first two episodes."""

    policy: str
    checkpoint = ""

    @pytest.fixture(scope="class")
    @classmethod
    def pipeline(cls) -> Iterator[Pipeline]:
        robot = load_suite(cls.suite).robot
        request = PolicyRequest(cls.policy, robot, None, CONFORMANCE_TIMEOUT_S, checkpoint=cls.checkpoint)
        profile = find_profile(request)
        with closing(open_model(profile, "", CONFORMANCE_TIMEOUT_S)) as model:
            yield Pipeline.load(profile, model, Cancellation())

    @pytest.fixture
    def model(self, pipeline: Pipeline) -> Model:
        return pipeline.model

    @pytest.fixture
    def looks(self, robot: Robot, setup: EpisodeSetup) -> list[CanonicalObservation]:
        looks = []
        for episode in range(2):
            robot.reset(replace(setup, episode=episode))
            images = {camera.name: robot.frame(camera.name).rgb for camera in robot.spec.cameras}
            instruction = robot.instruction() or load_suite(self.suite).instructions[setup.task]
            depth_views = {
                camera.name: DepthView(depth, robot.camera_pose(camera.name))
                for camera in robot.spec.cameras
                if camera.has_depth and (depth := robot.frame(camera.name, depth=True).depth) is not None
            }
            looks.append(to_canonical(robot.spec, robot.state(), images, instruction, depth_views))
        return looks

    @pytest.fixture
    def inputs(self, pipeline: Pipeline, looks: list[CanonicalObservation]) -> list[Inputs]:
        return [pipeline.inputs([look]) for look in looks]

    def test_the_guard_takes_its_first_chunk(
        self, pipeline: Pipeline, robot: Robot, setup: EpisodeSetup, looks: list[CanonicalObservation]
    ) -> None:
        require_robot(pipeline.profile, pipeline.model_info, robot.spec)
        with pipeline.model.session(0, Cancellation()) as session:
            rows = pipeline.predict(session, pipeline.inputs(looks[:1]), Overlap())
        actions, _ = pipeline.actions(robot.spec, looks[0], rows)
        controller = Controller(robot, setup, lockstep=True)
        lease = controller.arbiter.acquire(["test"])
        controller.submit(lease, 0, 0, actions, timing=ChunkTiming(splice=True))
        assert controller.advance() is not None
