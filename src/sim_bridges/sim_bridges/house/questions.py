"""Questions about the houses. Each kind goes round its answers, and round their places among the choices."""

import numpy as np

from sim_bridges.house.floor_plan import ROOMS, plan_for
from sim_bridges.house.furnishings import ASKED, COLOURS
from vla_core.questions import Question
from vla_core.sites import Visit

HOUSES, EACH = 10, 4
KINDS = ("colour", "existence", "colour", "room")
NAMED_ROOMS = tuple(ROOMS)[:4]


def question(seed: int, house: int, number: int) -> Question:
    plan, random = plan_for(seed, house), np.random.default_rng([seed, house, number])
    kind, rounds = KINDS[number % len(KINDS)], house + number // len(KINDS)
    turn = 2 * rounds + number % len(KINDS) // 2 if kind == "colour" else rounds
    items = [plan.items[index] for index in random.permutation(len(plan.items)) if plan.items[index].name in ASKED]
    answers = {"colour": tuple(COLOURS), "existence": ("yes", "no"), "room": NAMED_ROOMS}[kind]
    answer = answers[turn % len(answers)]
    item = next((each for each in items if answer in (each.colour, each.room, "yes")), None)
    name = item.name if item else str(random.choice(sorted(set(ASKED) - {each.name for each in items})))
    text = {
        "colour": f"What color is the {name}?",
        "existence": f"Is there {'an' if name[0] in 'aeiou' else 'a'} {name} in the house?",
        "room": f"Which room is the {name} in?",
    }[kind]
    choices = random.permutation([each for each in answers if each != answer])[:3].tolist()
    choices.insert((turn + turn // len(answers)) % (len(choices) + 1), answer)
    scene = f"{seed}-{house}"
    visit = Visit("house", scene, goal=(*item.stand[:2], 0.0) if item else ())
    return Question(f"{scene}-{number}", text, answer, kind, tuple(choices), scene=scene, visit=visit)
