from collections import Counter
from contextlib import closing

import numpy as np

from sim_bridges.house.floor_plan import plan_for
from sim_bridges.house.questions import question
from sim_bridges.house.site import House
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
