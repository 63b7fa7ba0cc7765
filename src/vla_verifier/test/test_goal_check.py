"""The whole-goal check reads the user's goal, whatever the plan was."""

from dataclasses import replace

import pytest

from vla_core.geometry import Pose
from vla_core.mission import Brief, PlanStep, VerificationQuery, View
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Refused
from vla_verifier.scene import SceneVerifier

BIN, BOX, OUT, FAR, GONE = 0.0, 0.4, 1.0, 1.4, None  # x, in metres
PUT_BALL, PUT_CUBE = "Put the ball in the bin.", "Put the cube in the box."
GIVE_BALL, WAVE = "Hand me the ball.", "Wave."
VOCABULARY = (PUT_BALL, PUT_CUBE, GIVE_BALL, WAVE)


def world(ball_0=OUT, ball_1=OUT, cube=OUT, holding=None):
    walls = (Shape("cylinder", Pose(), (0.15, 0.15, 0.1)),)
    fixed = [SceneObject(name, name, False, Pose((x, 0, 0.1)), walls) for name, x in (("bin", BIN), ("box", BOX))]
    places = {"ball_0": (ball_0, -0.07, 0.02), "ball_1": (ball_1, 0.07, 0.02), "cube": (cube, 0, 0.02)}
    body = (Shape("sphere", Pose(), (0.02,) * 3),)
    loose = [SceneObject(name, name[:4], True, Pose(at), body) for name, at in places.items() if at[0] is not GONE]
    return View({}, RobotState([], [], Pose(places.get(holding, (0, 0, 1))), 0.04), Scene((*fixed, *loose)))


def check(goal, now, *done, before=None, vocabulary=VOCABULARY):
    steps = tuple(PlanStep(instruction, "single") for instruction in done)
    question = VerificationQuery("goal", PlanStep(goal, "until_clear"), before or world(), now, steps)
    return SceneVerifier(Brief(vocabulary)).judge(question, None)


@pytest.mark.parametrize(
    ("goal", "now", "done"),
    [
        ("put a ball in the bin", world(BIN), [PUT_BALL]),
        ("throw a ball away", world(BIN), [PUT_BALL]),
        ("put a ball away, then put a ball away", world(BIN, BIN), [PUT_BALL] * 2),
        ("put two balls away", world(BIN, BIN), [PUT_BALL] * 2),
        ("tidy up", world(BIN, BIN, BOX), [PUT_BALL, PUT_BALL, PUT_CUBE]),
        ("clear everything except the cube", world(BIN, BIN), [PUT_BALL] * 2),
        ("put everything in the box", world(BOX, BOX, BOX), []),
        ("hand me a ball and put a ball away", world(GONE, BIN), [GIVE_BALL, PUT_BALL]),
        ("put a ball in the bin, then hand me a ball", world(GONE), [PUT_BALL, GIVE_BALL]),
        ("wave, then put the cube away", world(cube=BOX), [WAVE, PUT_CUBE]),
        ("put the cube away", world(OUT + 0.02, cube=BOX), [PUT_CUBE]),
    ],
)
def test_a_goal_that_is_met_is_completed(goal, now, done):
    assert check(goal, now, *done).verdict == "completed"


@pytest.mark.parametrize(
    ("goal", "now", "done", "reason"),
    [
        ("put the cube in the box", world(), [WAVE], "0 of 1 in the box"),
        ("put the cube in the box", world(), [], "0 of 1 in the box"),
        ("put the cube away", world(BIN), [PUT_BALL], "0 of 1 in the box"),
        ("put the cube away", world(cube=BIN), [], "0 of 1 in the box"),
        ("throw the cube away", world(cube=BOX), [PUT_CUBE], "0 of 1 in the bin"),
        ("put the balls away", world(BIN), [PUT_BALL], "1 of 2 in the bin"),
        ("tidy up", world(BIN, BIN), [PUT_BALL] * 2, "0 of 1 in the box"),
        ("wave, then put the cube away", world(cube=BOX), [PUT_CUBE], "waved 0 times"),
        ("hand me a ball", world(), [WAVE], "0 of 2 handed over"),
        ("put the cup in the bin", world(), [WAVE], "no 'cup'"),
        ("put the cube in the box", world(cube=BOX, holding="cube"), [PUT_CUBE], "0 of 1 in the box"),
        ("wave", world(holding="cube"), [WAVE], "still holds the cube"),
    ],
)
def test_a_goal_that_is_not_met_is_not_completed_whatever_steps_were_verified(goal, now, done, reason):
    verdict = check(goal, now, *done)
    assert verdict.verdict != "completed" and reason in verdict.reason


@pytest.mark.parametrize(
    ("goal", "now", "done"),
    [
        ("put a ball in the bin", world(BIN, BIN), [PUT_BALL]),
        ("put a ball in the bin", world(BIN, FAR), [PUT_BALL]),
        ("put a ball in the bin", world(BIN, cube=BOX), [PUT_BALL, PUT_CUBE]),
        ("clear everything except the cube", world(BIN, BIN, BOX), [PUT_BALL, PUT_BALL, PUT_CUBE]),
        ("put the cube away", world(GONE, cube=BOX), [GIVE_BALL, PUT_CUBE]),
        ("hand me a ball", world(GONE, GONE), [GIVE_BALL] * 2),
    ],
)
def test_moving_anything_unasked_is_a_failure(goal, now, done):
    assert check(goal, now, *done).verdict == "failed"


def test_what_was_in_the_hand_at_the_start_may_be_put_down():
    assert check("put a ball away", world(BIN, cube=FAR), PUT_BALL, before=world(holding="cube")).verdict == "completed"


def test_the_hand_may_be_full_if_the_goal_says_so():
    held = world(holding="cube")
    assert check("pick up the cube", held, before=held, vocabulary=()).verdict == "completed"


def test_a_step_for_one_object_fails_if_two_were_moved():
    question = VerificationQuery("ended", PlanStep(PUT_BALL, "single"), world(), world(BIN, BIN))
    assert SceneVerifier(Brief()).judge(question, None).verdict == "failed"


def test_a_goal_that_it_could_not_check_is_refused_at_the_start():
    with pytest.raises(Refused, match="--verifier vlm"):
        SceneVerifier(Brief(VOCABULARY)).check("make it look nice")


def with_evidence(view, **evidence):
    objects = tuple(replace(item, evidence=evidence.get(item.name, "seen")) for item in view.scene.objects)
    return replace(view, scene=Scene(objects))


@pytest.mark.parametrize(
    ("goal", "now"),
    [
        ("tidy up", with_evidence(world(BIN, BIN, BOX), ball_1="predicted")),
        ("tidy up", world(BIN, GONE, BOX)),
        ("put the balls away", world(BIN, GONE)),
        ("put the cube away", with_evidence(world(cube=BOX), ball_1="missing")),
    ],
)
def test_a_goal_is_not_met_while_an_object_is_lost_from_sight(goal, now):
    verdict = check(goal, now, PUT_BALL)
    assert verdict.verdict == "continue" and "cannot see ball_1" in verdict.reason


def test_an_object_that_was_only_believed_to_be_in_place_is_not_one_too_many_once_it_is_seen():
    before = with_evidence(world(BIN), ball_0="predicted")
    assert check("put a ball in the bin", world(BIN, BIN), PUT_BALL, before=before).verdict == "completed"


def test_the_verdict_claims_nothing_about_an_object_that_is_out_of_view():
    now = with_evidence(world(cube=BOX), ball_0="occluded")
    assert check("put the cube away", now, PUT_CUBE).reason.endswith("nothing else was seen to move.")
