from collections import Counter
from contextlib import closing

import numpy as np

from sim_bridges.house.floor_plan import plan_for
from sim_bridges.house.hard_houses import hard_plan_for
from sim_bridges.house.hard_questions import COUNT_WORDS, HARD_QUESTIONS_PER_HOUSE, hard_question
from sim_bridges.house.questions import question
from sim_bridges.house.site import House
from vla_core.digests import digest
from vla_core.sites import MAX_HOP_M, SITE_CAMERA, Visit


def test_answers_are_true_of_the_house_and_balanced():
    questions = [question(3, house, number) for house in range(12) for number in range(4)]
    for each in questions:
        named = [
            item for item in plan_for(3, int(each.scene[2:])).items if f" {item.name} " in each.text.replace("?", " ")
        ]
        assert len(named) == (each.reference != "no")
        assert each.reference in ("no", "yes", *(fact for item in named for fact in (item.colour, item.room)))
    for category in ("colour", "existence", "room"):
        own = [each for each in questions if each.category == category]
        assert len(set(Counter(each.reference for each in own).values())) == 1
        places = Counter(each.choices.index(each.reference) for each in own)
        assert len(places) == len(own[0].choices) and max(places.values()) - min(places.values()) <= 2


def test_the_usual_houses_keep_their_released_questions():
    questions = [question(0, house, number) for house in range(10) for number in range(4)]
    wordings = [(each.text, each.choices, each.reference) for each in questions]
    assert digest(repr(wordings).encode()) == "ac3dfc31769f99d5"


def test_the_harder_houses_answers_are_true_of_them():
    for house in range(6):
        items = hard_plan_for(3, house).items
        for each in (hard_question(3, house, number) for number in range(HARD_QUESTIONS_PER_HOUSE)):
            name = max((item.name for item in items if f" {item.name}" in each.text), key=len, default=None)
            named = [item for item in items if item.name == name]
            truths = {"existence": "yes" if named else "no", "count": COUNT_WORDS.get(len(named))}
            if len(named) == 1:
                (item,) = named
                truths |= {"colour": item.colour, "state": item.state, "room": item.room}
                truths["support"] = f"on the {item.support}"
            assert each.reference == truths[each.category] and each.reference in each.choices


def test_a_walker_goes_round_walls_in_short_steps_and_sees_the_floor_at_zero():
    asked = max((question(0, house, 0) for house in range(4)), key=lambda each: each.visit.goal)
    with closing(House()) as house:
        house.enter(asked.visit)
        first, goal = house.frame(), house.stand._replace(x=asked.visit.goal[0], y=asked.visit.goal[1])
        ray = np.linalg.inv(SITE_CAMERA.intrinsics) @ (320, 470, 1)
        assert abs(SITE_CAMERA.pose_at(house.stand).apply(ray * first.depth[470, 320])[2]) < 0.01
        lengths = [house.walk(goal) for _ in range(8)]
        scores = house.scores()
        assert max(lengths) <= MAX_HOP_M and scores["goal_distance"] == 0 and 0 < scores["seen"] < 0.4
        assert abs(sum(lengths) - scores["shortest_path"]) < 1e-6
        house.enter(Visit("house", "9-9"))
        house.enter(asked.visit)
        np.testing.assert_array_equal(house.frame().rgb, first.rgb)
