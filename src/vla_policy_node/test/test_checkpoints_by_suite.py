"""Models that have a checkpoint, or statistics, for each suite."""

import json

import pytest
from policy_fixtures import PROFILES, profile

from vla_core.graph import PolicyRequest
from vla_core.status import BadSetup, Refused
from vla_policy_node.backends.openvla_statistics import select_statistics
from vla_policy_node.launch import learned


def policy(name, suite, checkpoint=""):
    return learned(PolicyRequest(name, "libero", None, 90, checkpoint=checkpoint, profiles=PROFILES, suite=suite))


@pytest.mark.parametrize(
    ("name", "suite", "checkpoint"),
    [
        ("openvla_libero", "libero_10", "openvla/openvla-7b-finetuned-libero-10"),
        ("openvla", "libero_goal", "openvla/openvla-7b-finetuned-libero-goal"),
        ("groot", "libero_object", "nvidia/gr00t17-lerobot-libero_object-640"),
    ],
)
def test_the_suite_selects_its_checkpoint(name, suite, checkpoint):
    assert policy(name, suite).settings["checkpoint"] == checkpoint


def test_a_suite_without_a_checkpoint_needs_one_named():
    with pytest.raises(Refused, match=r"none for libero_90.*--checkpoint"):
        policy("openvla_libero", "libero_90")
    assert policy("openvla_libero", "libero_90", "me/mine").settings["checkpoint"] == "me/mine"


def test_a_checkpoint_that_others_could_not_make_work_is_no_default():
    with pytest.raises(Refused, match="names no model"):
        policy("pi0_libero", "libero_10")


def test_new_keys_leave_the_dump_that_stored_runs_were_fingerprinted_with():
    dump = profile().model_dump()
    assert not {"checkpoints", "requests"} & dump.keys() and not {"axes", "padding"} & dump["actions"].keys()
    assert "axes" not in dump["state"][0] and "depth_key" not in dump["cameras"]["main"]


@pytest.mark.parametrize(
    ("fine_tuned_on", "wanted", "suite", "expected"),
    [
        (["my_data"], "", "libero_goal", "my_data"),
        (["libero_10_no_noops", "libero_goal_no_noops"], "", "libero_goal", "libero_goal_no_noops"),
        (["libero_spatial"], "libero_spatial", "libero_goal", "libero_spatial"),
        (None, "bridge_orig", "", "bridge_orig"),
        (["libero_spatial"], "", "libero_goal", None),
        (["my_data"], "bridge_orig", "", None),
        (None, "", "", None),
    ],
)
def test_openvla_takes_a_fine_tunes_statistics_and_never_another_suites(
    tmp_path, fine_tuned_on, wanted, suite, expected
):
    def statistics(names):
        return {name: {"action": name} for name in names}

    (tmp_path / "config.json").write_text(json.dumps({"norm_stats": statistics(["bridge_orig", "kuka"])}))
    if fine_tuned_on:
        (tmp_path / "dataset_statistics.json").write_text(json.dumps(statistics(fine_tuned_on)))
    if expected:
        assert select_statistics(tmp_path, wanted, suite) == (expected, {"action": expected})
    else:
        with pytest.raises(BadSetup, match=f"has statistics for {(fine_tuned_on or ['bridge_orig'])[0]}"):
            select_statistics(tmp_path, wanted, suite)
