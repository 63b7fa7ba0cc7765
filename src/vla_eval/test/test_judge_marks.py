from contextlib import closing

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.questions import Question
from vla_core.status import Code
from vla_eval.questions.judging import Judge
from vla_interfaces.msg import Answer


@pytest.mark.parametrize("mark", [0, 6, 10, 100])
def test_a_mark_off_the_scale_is_an_error_and_is_not_cached(tmp_path, mark):
    question = Question("0", "What is on the shelf?", "A vase")
    with (
        serving(lambda _: f"Your mark: {mark}") as url,
        closing(ModelClient(ModelSettings(name="judge", base_url=url, cache=tmp_path))) as model,
    ):
        verdict = Judge(model).verdict(question, Answer(text="A clock"), {}, Cancellation())
    assert verdict.status.code is Code.ERROR
    assert f"It gave {mark}, on a scale from 1 to 5" in verdict.status.message
    assert not verdict.scores
    assert not list(tmp_path.iterdir())
