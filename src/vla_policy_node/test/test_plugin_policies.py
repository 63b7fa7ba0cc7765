from contextlib import closing

import pytest

from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.graph import PolicyRequest
from vla_core.status import BadSetup, Refused
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.model import Overlap
from vla_policy_node.conformance import ModelConformance
from vla_policy_node.profiles.profile_resolution import find_profile, fingerprint

SOURCE = """
class Counter:
    profile = dict(robots="desk", cameras={}, actions=dict(mode="robot", rate=30, gripper=dict(open=1, closed=0)))

    def __init__(self, checkpoint=""):
        self.checkpoint = checkpoint

    def reset(self, seed):
        self.count = seed

    def infer(self, observation):
        self.count += observation["step"]
        return {"actions": [self.count, len(self.checkpoint)]}

class Forgetless:
    profile, count = Counter.profile, 0

    def infer(self, observation):
        self.count += observation["step"]
        return [[self.count]]

class Bare:
    def infer(self, observation): ...
"""
POINTS = """[vla.policies]
counter = mine:Counter
forgetless = mine:Forgetless
bare = mine:Bare
replay = mine:Bare
lost = nowhere:Lost
"""


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(POINTS.replace("mine", tmp_path.name))
    (source := tmp_path / f"{tmp_path.name}.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return source


def profile_of(name, checkpoint=""):
    return find_profile(PolicyRequest(name, "desk", None, 30, checkpoint=checkpoint))


class TestAClassThatRemembers(ModelConformance):
    @pytest.fixture(params=["counter", "forgetless"])
    def model(self, request):
        with closing(open_model(profile_of(request.param), "", 30)) as model:
            yield model

    @pytest.fixture
    def inputs(self):
        return [{"step": 1}, {"step": 2}]


def test_a_class_gets_the_checkpoint_and_the_seed():
    model = open_model(profile_of("counter", "abc"), "", 30)
    with closing(model), model.session(7, Cancellation()) as predict:
        assert predict({"step": 1}, Overlap()).tolist() == [[8, 3]]


def test_changed_code_is_another_policy_so_no_run_resumes_with_it(package):
    before = fingerprint(profile_of("counter"))
    package.write_text(SOURCE.replace("+=", "-="))
    assert fingerprint(profile_of("counter")) != before


@pytest.mark.parametrize(
    ("name", "checkpoint", "message"),
    [("bare", "", "needs a `profile`"), ("forgetless", "ckpt", "cannot be built.*--checkpoint")],
)
def test_a_class_that_cannot_run_is_refused_before_it_is_started(name, checkpoint, message):
    with pytest.raises(Refused, match=message):
        profile_of(name, checkpoint)


@pytest.mark.parametrize(("name", "message"), [("lost", "does not load.*nowhere"), ("replay", "registered twice")])
def test_a_broken_or_ambiguous_entry_point_is_named(name, message):
    with pytest.raises(BadSetup, match=message):
        plugins.load("policy", name)
