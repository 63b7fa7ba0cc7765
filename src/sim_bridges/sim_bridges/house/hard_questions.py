"""Questions about the harder houses, in varied wordings: colour, existence, count, state, room and support."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim_bridges.house.floor_plan import ROOM_FURNITURE, FloorPlan, PlacedItem
from sim_bridges.house.hard_furnishings import FLOOR_OBJECTS, SMALL_OBJECTS, STATES, SUPPORT_SPOTS
from sim_bridges.house.hard_houses import COUNTED_KINDS, COUNTS, HARD_STREAM, hard_plan_for
from sim_bridges.house.primitives import COLOURS
from sim_bridges.house.questions import MAX_WRONG_CHOICES
from vla_core.questions import Question
from vla_core.sites import Visit

CATEGORY_CYCLE = (*("colour", "existence", "count", "state", "room") * 2, "colour", "support")
HARD_QUESTIONS_PER_HOUSE = len(CATEGORY_CYCLE)
COUNT_WORDS = dict(zip(COUNTS, ("one", "two", "three", "four"), strict=True))
ASKED_ROOMS = tuple(room for room, furniture in ROOM_FURNITURE.items() if furniture)
WORDINGS = {
    "colour": (
        "What colour is our {name}?",
        "I forget the color of the {name}. What is it?",
        "The {name} is painted which color?",
        "Tell me what colour my {name} has.",
    ),
    "existence": (
        "Do we own a {name}?",
        "Have you seen a {name} anywhere?",
        "I need a {name}. Is there one in this house?",
        "Could you find a {name} here?",
    ),
    "count": (
        "How many {name}s are there in the house?",
        "Count the {name}s for me.",
        "What is the number of {name}s in all rooms together?",
        "How many {name}s do we have?",
    ),
    "state": (
        "Is the {name} {first} or {second}?",
        "Check the {name} for me: {first} or {second}?",
        "Did I leave the {name} {first} or {second}?",
    ),
    "room": (
        "Where did I leave the {name}?",
        "In which room is my {name}?",
        "I am looking for the {name}. Where should I go?",
        "Where is the {name} kept?",
    ),
    "support": ("Where is the {name} lying?", "What is the {name} resting on?", "Where did somebody put my {name}?"),
}


@dataclass(frozen=True)
class _Fact:
    """What a question asks about, its answer, and the answers that such a question can have."""

    name: str
    answer: str
    answers: Sequence[str]
    item: PlacedItem | None = None


def hard_question(seed: int, house: int, number: int) -> Question:
    """A house's questions of one category take its facts in turn."""
    cycles, position = divmod(number, len(CATEGORY_CYCLE))
    category = CATEGORY_CYCLE[position]
    ordinal = cycles * CATEGORY_CYCLE.count(category) + CATEGORY_CYCLE[:position].count(category)
    house_random = np.random.default_rng([seed, house, HARD_STREAM, CATEGORY_CYCLE.index(category)])
    facts = _facts(category, hard_plan_for(seed, house), house_random)
    fact = facts[ordinal % len(facts)]

    random = np.random.default_rng([seed, house, HARD_STREAM, len(CATEGORY_CYCLE) + number])
    wrong = random.permutation([other for other in fact.answers if other != fact.answer])[:MAX_WRONG_CHOICES]
    choices = tuple(random.permutation([fact.answer, *wrong]).tolist())
    text = str(random.choice(WORDINGS[category])).format(name=fact.name, first=choices[0], second=choices[1])
    scene = f"{seed}-{house}-hard"
    visit = Visit("house", scene, goal=(*fact.item.pose[:2], 0.0) if fact.item else ())
    return Question(f"{scene}-{number}", text, fact.answer, category, choices, scene=scene, visit=visit)


def _facts(category: str, plan: FloorPlan, random: np.random.Generator) -> list[_Fact]:
    """In random order."""
    items = [plan.items[index] for index in random.permutation(len(plan.items))]
    kinds = FLOOR_OBJECTS | SMALL_OBJECTS
    counts = Counter(item.name for item in items)
    singles = [item for item in items if item.name in kinds and counts[item.name] == 1]
    if category == "colour":
        return [_Fact(item.name, item.colour, tuple(COLOURS), item) for item in singles]
    if category == "existence":
        absent = random.permutation([name for name in kinds if name not in counts]).tolist()
        present = [_Fact(item.name, "yes", ("yes", "no"), item) for item in singles]
        pairs = zip(present, [_Fact(name, "no", ("yes", "no")) for name in absent], strict=False)
        return [fact for pair in pairs for fact in pair]
    if category == "count":
        names = sorted((name for name in counts if name in COUNTED_KINDS), key=lambda name: counts[name] == 1)
        return [_Fact(name, COUNT_WORDS[counts[name]], tuple(COUNT_WORDS.values())) for name in names]
    if category == "state":
        return [_Fact(item.name, item.state, tuple(STATES[item.name]), item) for item in items if item.state]
    if category == "room":
        return [_Fact(item.name, item.room, ASKED_ROOMS, item) for item in singles if item.room in ASKED_ROOMS]
    supports = tuple(f"on the {name}" for name in ("floor", *SUPPORT_SPOTS))
    return [_Fact(item.name, f"on the {item.support}", supports, item) for item in items if item.name in SMALL_OBJECTS]
