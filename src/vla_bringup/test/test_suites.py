import pytest

from vla_bringup.graphs.settings import SimSettings
from vla_bringup.graphs.sim import Sim
from vla_core.status import Refused


def resolve(**settings):
    return Sim.resolve(SimSettings(record=False, **settings), missions=None)


def test_a_robot_gets_the_options_that_its_suite_declares():
    assert resolve(faults=True).robot_options == {"faults": True}
    assert resolve(robot="vsarena", policy="voxposer").robot_options == {"mode": "state"}
    assert resolve(robot="vsarena", policy="stacker").robot_options == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"render": "fast"}, "--render does not apply to desk_cleanup, which takes --faults"),
        ({"suite": "desk_skills", "faults": True}, "--faults does not apply to desk_skills"),
        ({"suite": "vsarena", "stand_in": True}, "--stand-in does not apply"),
        ({"suite": "vsarena", "track": "vision"}, "has no depth"),
    ],
)
def test_what_a_suite_does_not_declare_is_refused(settings, message):
    with pytest.raises(Refused, match=message):
        resolve(**settings)
