"""The built-in planner. It understands every word of a goal, or refuses it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vla_core.language import PUT, TAKE, Placement, bare, names, normalise, parse_placement, singular
from vla_core.mission import PlanStep
from vla_core.scene import Scene
from vla_core.status import Refused

EVERYTHING = re.compile(
    r"(?:clean|clear|tidy)(?: up| off)?(?: (?:the |my )?(?:desk|table))?(?: up| off)?"
    r"|(?:put|clear|tidy) (?:everything away|away everything)"
)
AWAY = re.compile(r"(?P<verb>put|tidy|clear|throw) (?:away (?P<after>.+)|(?P<before>.+) away)")
# A new clause starts at a verb, unless it goes on with the same object: "pick up the can and put it ...".
CLAUSES = re.compile(
    rf"(?:[,;.]? (?:and then|and|then)|[,;.]) (?=(?:{PUT}|{TAKE}|clean|clear|tidy)\b(?! (?:it|them)\b))"
)
LIST = re.compile(r",? and |, ")
ALL = re.compile(r"^(?:all of|all|both of|both|every|each of|each) ")
DISPOSAL = re.compile(r"\b(?:bin|trash|rubbish|garbage|waste\w*)\b")


@dataclass(frozen=True)
class _Wish:
    instruction: str
    placement: Placement | None  # None for a skill that is not a placement
    every: bool
    phrases: tuple[str, ...] = ()  # the goal's own words for the objects, which the scene must bear out


class RulePlanner:
    author = "built-in rules"

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._skills = {instruction: parse_placement(instruction) for instruction in vocabulary}
        self._placements = {instruction: placement for instruction, placement in self._skills.items() if placement}

    def check(self, goal: str) -> None:
        self._understand(goal)

    def plan(self, goal: str, scene: Scene) -> list[PlanStep]:
        steps: list[PlanStep] = []
        for wish in self._understand(goal):
            for one in [wish] if wish else self._everything(scene):
                step = _step(one, scene)
                if step and not (one.every and step in steps):
                    steps.append(step)
        return steps

    def _understand(self, goal: str) -> list[_Wish | None]:
        """None stands for everything that the scene will turn out to hold."""
        words = normalise(goal)
        for instruction, placement in self._skills.items():
            if normalise(instruction) == words and not placement:
                return [_Wish(instruction, None, every=False)]
        wishes: list[_Wish | None] = []
        for clause in CLAUSES.split(words):
            if EVERYTHING.fullmatch(clause):
                wishes.append(None)
            elif away := AWAY.fullmatch(clause):
                things = LIST.split(away["after"] or away["before"])
                wishes += [self._match(goal, thing, None, discard=away["verb"] == "throw") for thing in things]
            elif placement := parse_placement(clause):
                wishes += [self._match(goal, thing, placement) for thing in LIST.split(placement.thing)]
            else:
                raise self._refusal(f"The goal '{goal}' is outside the mission's vocabulary.")
        return wishes

    def _match(self, goal: str, phrase: str, where: Placement | None, discard: bool = False) -> _Wish:
        thing = bare(ALL.sub("", phrase))
        phrases = (thing, where.target) if where else (thing,)
        fits = [
            _Wish(instruction, skill, every=bool(ALL.match(phrase)) or singular(thing) != thing, phrases=phrases)
            for instruction, skill in self._placements.items()
            if _alike(thing, skill.thing)
            and (where is None or (where.relation == skill.relation and _alike(where.target, skill.target)))
            and (not discard or DISPOSAL.search(skill.target))
        ]
        if not fits:
            raise self._refusal(
                f"The goal '{goal}' is outside the mission's vocabulary: no skill does that with '{thing}'."
            )
        if len(fits) > 1:
            raise Refused(f"'{goal}' could mean {' or '.join(repr(fit.instruction) for fit in fits)}. Say which.")
        return fits[0]

    def _everything(self, scene: Scene) -> list[_Wish]:
        """The first skill for each kind of object. The tallest go first: they stand in the hand's way."""
        wishes: dict[str, _Wish] = {}
        heights: dict[str, float] = {}
        for instruction, skill in self._placements.items():
            if scene.matching(skill.thing):
                things = scene.find(skill.thing)
                wishes.setdefault(things[0].label, _Wish(instruction, skill, every=True))
                heights[things[0].label] = max(item.bounds.size[2] for item in things)
        if not wishes:
            raise self._refusal("No skill of this mission applies to anything in the scene.")
        return [wishes[label] for label in sorted(wishes, key=lambda label: -heights[label])]

    def _refusal(self, problem: str) -> Refused:
        skills = "".join(f"\n  {instruction}" for instruction in self._skills)
        return Refused(f"{problem} Ask to clean the desk, or for any of:{skills}")


def _alike(phrase: str, known: str) -> bool:
    """Either may be the fuller name. `_step` checks extra words against the scene."""
    return names(phrase, known) or (names(known, phrase) and not re.search(r"\b(?:not|no|but|except|or)\b", phrase))


def _step(wish: _Wish, scene: Scene) -> PlanStep | None:
    if wish.placement is None:
        return PlanStep(wish.instruction, "single", "Asked for by name.")
    for phrase in wish.phrases:
        scene.find(phrase)
    waiting = [item.name for item in scene.waiting(wish.placement)]
    if not waiting:
        return None
    return PlanStep(wish.instruction, "until_clear" if wish.every else "single", f"Out of place: {', '.join(waiting)}.")
