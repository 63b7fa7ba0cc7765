"""Tests that every back end must pass.

Inherit `ModelConformance` in a pytest class, and give it the fixtures `model`, and `inputs`: two different ones.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_policy_node.backends.model import Inputs, Model, Overlap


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
