import random

import pytest

from vla_core.geometry import Pose
from vla_core.language.grounding import ground, ground_goal, ground_parts
from vla_core.language.refusals import Absent, Ambiguous, NotRead
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give, GoHome, Put, moved_objects
from vla_core.language.wording import sentence
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Refused


def solid(name, label, xy, half, colours=(), z=0.0, movable=True):
    return SceneObject(name, label, movable, Pose((*xy, z + half[2])), (Shape("box", Pose(), half),), colours=colours)


def container(name, label, xy):
    walls = [Shape("box", Pose((x, 0, 0.05)), (0.003, 0.06, 0.05)) for x in (-0.06, 0.06)]
    walls += [Shape("box", Pose((0, y, 0.05)), (0.06, 0.003, 0.05)) for y in (-0.06, 0.06)]
    return SceneObject(
        name, label, False, Pose((*xy, 0)), (Shape("box", Pose((0, 0, 0.003)), (0.06, 0.06, 0.003)), *walls)
    )


SCENE = Scene(
    (
        solid("desk", "desk", (0, 0), (0.6, 0.6, 0.02), z=-0.04, movable=False),
        container("bin", "trash can", (0.3, -0.3)),
        container("box", "box", (0.3, 0.3)),
        solid("can", "soda can", (0, -0.2), (0.03, 0.03, 0.05), ("red",)),
        solid("pen_1", "pen", (0, 0), (0.06, 0.005, 0.005), ("blue",)),
        solid("pen_2", "pen", (0, 0.1), (0.06, 0.005, 0.005), ("green",)),
        solid("pen_3", "felt pen", (0, 0.2), (0.06, 0.005, 0.005), ("red",)),
        solid("eraser", "eraser", (0.3, 0.3), (0.02, 0.01, 0.005), z=0.006),
    )
)
VOCABULARY = ("Put the pen in the box.", "Put the can in the bin.", "Put the sponge in the box.")
IN_BIN, IN_BOX = Destination("in", "bin"), Destination("in", "box")
PENS = ("pen_1", "pen_2", "pen_3")


def subgoals(text, scene=SCENE):
    return [goal.subgoal for goal in ground_goal(text, scene, VOCABULARY)]


def moves(text):
    return {name: put.destination.target for put in subgoals(text) for name in put.things}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tidy up", {"can": "bin", "pen_1": "box", "pen_2": "box", "pen_3": "box"}),
        ("put the pens away", dict.fromkeys(PENS, "box")),
        ("put my pens away, other than the blue one", {"pen_2": "box", "pen_3": "box"}),
        ("tidy up, but skip the pen", {"can": "bin"}),
        ("tidy up except pen_2 and can", {"pen_1": "box", "pen_3": "box"}),
        ("tidy up except the red things", {"pen_1": "box", "pen_2": "box"}),
        ("tidy up except the sponge and the pens", {"can": "bin"}),
        ("tidy up without touching the pens", {"can": "bin"}),
        ("throw the green pen away", {"pen_2": "bin"}),
        ("throw out everything but the can", dict.fromkeys(PENS, "bin")),
        ("put everything in the bin except the pens", {"can": "bin"}),
        ("put everything in the box into the bin", {"eraser": "bin"}),
        ("put the can in the box, then tidy up", dict.fromkeys(("can", *PENS), "box")),
    ],
)
def test_a_goal_moves_just_the_objects_that_it_means(text, expected):
    assert moves(text) == expected


def test_a_count_is_one_goal_that_many_times():
    assert subgoals("put two pens in the bin") == [Put(PENS, IN_BIN)] * 2
    assert subgoals("put the three pens in the bin") == [Put(PENS, IN_BIN, every=True)]
    assert subgoals("hand me one of the pens") == [Give(PENS)]


def test_every_goal_says_what_is_left_alone_unless_another_part_asks_for_it():
    assert {goal.left_alone for goal in ground_goal("wave and tidy up but leave the can", SCENE, VOCABULARY)} == {
        ("can",)
    }
    *_, give = goals = ground_goal("tidy up except the can, then give me the can", SCENE, VOCABULARY)
    assert give.subgoal == Give(("can",))
    assert not any(goal.left_alone for goal in goals)


@pytest.mark.parametrize(
    ("words", "point"),
    [("10 cm to the left", (0, -0.3)), ("0.1 m right", (0, -0.1)), ("forward by 50 mm", (0.05, -0.2))],
)
def test_an_offset_becomes_a_point_on_the_table(words, point):
    (put,) = subgoals(f"move the can {words}")
    assert put.destination.target == "desk"
    assert put.destination.point == pytest.approx((*point, 0), abs=1e-3)


def test_what_is_taken_out_of_a_container_goes_beside_it_unless_a_place_is_named():
    assert subgoals("take the eraser out of the box") == [Put(("eraser",), Destination("beside", "box"))]
    assert subgoals("take the eraser out of the box and drop it in the bin") == [Put(("eraser",), IN_BIN)]


def test_putting_a_load_down_is_a_goal_of_a_mission_and_not_of_a_skill():
    assert subgoals("put it down") == []
    assert subgoals("go home") == [GoHome()]
    with pytest.raises(Refused, match="does not say"):
        ground("put it down", SCENE)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("the can is rubbish", NotRead),
        ("put the mug in the box", Absent),
        ("put the can on the mat", Absent),
        ("tidy up except the cann", Absent),
        ("take the can out of the box", Absent),
        ("put four pens away", Absent),
        ("put both pens away", Ambiguous),
        ("put the can next to the pen", Ambiguous),
        ("move a pen 10 cm left", Ambiguous),
        ("tidy up except a pen", Ambiguous),
        ("tidy up and wave, but leave the can", Ambiguous),
        ("tidy up except the can, then tidy up", Ambiguous),
        ("put a pen in the box, then put it in the bin", Ambiguous),
        ("put the can away but leave the can", Refused),
        ("put the eraser away", Refused),
        ("pick up everything but the can and the pens", Refused),
        ("put the box in the bin", Refused),
        ("move the can 5 cm left, then move it 5 cm left", Refused),
        ("move the can 2 m left", Refused),
    ],
)
def test_a_refusal_tells_unread_words_from_what_is_absent_or_ambiguous(text, kind):
    with pytest.raises(Refused) as refusal:
        subgoals(text)
    assert type(refusal.value) is kind


def test_a_part_that_stands_alone_is_kept_when_another_names_something_absent():
    grounding = ground_parts("put the mug, the eraser and the can away", SCENE, VOCABULARY)
    assert [goal.subgoal for goal in grounding.goals] == [Put(("can",), IN_BIN)]
    assert "no 'mug'" in str(*grounding.absent)
    assert [homeless.things for homeless in grounding.homeless] == [("eraser",)]


@pytest.mark.parametrize(
    "text",
    [
        "put the mug in the box and the can next to it",
        "put the can in the bin and the pens on the mat",
        "hand me the can, kidding",
    ],
)
def test_nothing_is_kept_if_the_rest_may_depend_on_what_is_absent(text):
    with pytest.raises(Absent):
        ground_parts(text, SCENE, VOCABULARY)


def test_a_storage_bin_is_no_place_for_rubbish():
    scene = Scene((*SCENE.without("bin").objects, container("bin_2", "storage bin", (0.3, -0.3))))
    with pytest.raises(Refused, match="no bin to throw"):
        subgoals("throw the pens away", scene)


@pytest.mark.parametrize(
    "text",
    [
        "slowly put the green pen behind the can, avoiding the felt pen",
        "put pen_1 and can between the bin and the box",
        "push the can 12 cm forward",
        "put the can on the left side of the desk",
        "give me the blue pen",
        "move 5 cm above the box",
        "go home",
    ],
)
def test_the_sentence_for_a_goal_grounds_to_that_goal(text):
    (goal,) = ground(text, SCENE)
    assert ground(sentence(goal, SCENE), SCENE) == [goal]


def test_no_sentence_moves_an_object_that_it_sets_apart():
    chance = random.Random(0)
    requests = [
        "tidy up",
        "put the pens away",
        "put everything in the box",
        "hand me a pen",
        "wave",
        "put the can away",
    ]
    exceptions = [" except", ", but not", " and leave", ", but don't move", " without touching", ", avoiding", ", not"]
    understood = 0
    for _ in range(200):
        clauses = chance.choices(requests, k=chance.randint(1, 3))
        clauses[chance.randrange(len(clauses))] += f"{chance.choice(exceptions)} the green pen"
        text = chance.choice([" and ", ", then "]).join(clauses)
        try:
            moved = [name for subgoal in subgoals(text) for name in moved_objects(subgoal)]
        except Refused:
            continue
        understood += 1
        assert "pen_2" not in moved, text
    assert understood > 50
