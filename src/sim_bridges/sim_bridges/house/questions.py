"""Questions about the houses. Each category cycles through its answers, and through their places in the choices."""

import numpy as np

from sim_bridges.house.floor_plan import ROOM_FURNITURE, plan_for
from sim_bridges.house.furnishings import QUESTION_OBJECTS
from sim_bridges.house.primitives import COLOURS
from vla_core.questions import Question
from vla_core.sites import Visit

HOUSE_COUNT = 10
QUESTIONS_PER_HOUSE = 4  # questions about each house
CATEGORY_CYCLE = ("colour", "existence", "colour", "room")
ANSWERS_BY_CATEGORY = {"colour": tuple(COLOURS), "existence": ("yes", "no"), "room": tuple(ROOM_FURNITURE)[:4]}
MAX_WRONG_CHOICES = 3


def question(seed: int, house: int, number: int) -> Question:
    """The answer is chosen first, so that answers are balanced, and then an object that has it."""
    plan = plan_for(seed, house)
    random = np.random.default_rng([seed, house, number])
    cycles, position = divmod(number, len(CATEGORY_CYCLE))
    category = CATEGORY_CYCLE[position]
    ordinal = house + cycles  # among the questions of this category
    if category == "colour":  # which comes twice in a cycle
        ordinal = 2 * ordinal + position // 2
    answers = ANSWERS_BY_CATEGORY[category]
    answer = answers[ordinal % len(answers)]

    shuffled = [plan.items[index] for index in random.permutation(len(plan.items))]
    present = [item for item in shuffled if item.name in QUESTION_OBJECTS]
    subject = next((item for item in present if answer in (item.colour, item.room, "yes")), None)
    absent_names = sorted(set(QUESTION_OBJECTS) - {item.name for item in present})
    name = subject.name if subject else str(random.choice(absent_names))

    choices = random.permutation([other for other in answers if other != answer])[:MAX_WRONG_CHOICES].tolist()
    choices.insert((ordinal + ordinal // len(answers)) % (len(choices) + 1), answer)
    scene = f"{seed}-{house}"
    visit = Visit("house", scene, goal=(*subject.pose[:2], 0.0) if subject else ())
    text = _question_text(category, name)
    return Question(f"{scene}-{number}", text, answer, category, tuple(choices), scene=scene, visit=visit)


def _question_text(category: str, name: str) -> str:
    if category == "colour":
        return f"What color is the {name}?"
    if category == "room":
        return f"Which room is the {name} in?"
    article = "an" if name[0] in "aeiou" else "a"
    return f"Is there {article} {name} in the house?"
