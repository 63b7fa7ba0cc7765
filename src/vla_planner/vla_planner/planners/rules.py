"""The built-in planner: matches a goal's wishes with the vocabulary, and with what the scene still needs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vla_core.cancellation import Cancellation
from vla_core.language.goals import DISPOSAL, GoalClause, NotUnderstood, understand
from vla_core.language.grammar import Handover, Instruction, Placement, Wave, names, normalise, parse_instruction
from vla_core.language.grounding import ground, require_clauses
from vla_core.language.subgoals import Put
from vla_core.mission import MAX_STEPS, Brief, History, Plan, PlanStep, Track, View
from vla_core.phrases import find, matching
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Refused
from vla_planner.planners.open_vocabulary import plan_freely


@dataclass(frozen=True)
class _Errand:
    """A wish, with the entry of the vocabulary that serves it."""

    entry: str
    skill: Instruction | None  # None for an entry that is only known by name
    count: int | None = 1
    wish: GoalClause | None = None


class _Unmet(Exception):
    """A part of the goal that is understood, and cannot be done."""


class RulePlanner:
    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        skills = {entry: parse_instruction(entry) for entry in brief.vocabulary}
        self._skills = {entry: skill if _matchable(entry, skill) else None for entry, skill in skills.items()}

    def check(self, goal: str) -> None:
        if not self._skills:
            require_clauses(goal)
            return
        unmet = []
        for wish in (wish for clause in self._understand(goal) for wish in clause):
            try:
                if not (isinstance(wish, GoalClause) and wish.thing is None):
                    self._errand(wish)
                return
            except _Unmet as problem:
                unmet.append(str(problem))
        raise self._refusal(f"The goal '{goal}' is impossible with the mission's vocabulary. {' '.join(unmet)}")

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        if not self._skills:
            return plan_freely(goal, view, history)
        errands: list[_Errand] = []
        unmet: list[str] = []
        for clause in self._understand(goal):
            found = [errand for wish in clause for errand in self._errands(wish, view, unmet)]
            # What is in the hand cannot wait. What has failed goes last, when less is in its way.
            errands += sorted(found, key=lambda errand: (not _in_hand(errand, view), _failures(errand, history)))
        steps: list[PlanStep] = []
        asked: Counter[str] = Counter()
        for index, errand in enumerate(errands):
            try:
                if not _overtaken(errand, errands[index + 1 :], history):
                    wanted = _steps(errand, asked[errand.entry], view, history, unmet)
                    steps += [step for step in wanted if errand.count or step not in steps]
            except _Unmet as problem:
                unmet.append(str(problem))
            asked[errand.entry] += errand.count or 0
        if len(steps) > MAX_STEPS:
            raise Refused(f"The goal takes {len(steps)} steps; the limit is {MAX_STEPS}.")
        return Plan(tuple(steps), tuple(dict.fromkeys(unmet)))

    def _understand(self, goal: str) -> list[list[GoalClause | Wave | _Errand]]:
        for entry, skill in self._skills.items():
            if normalise(entry) == normalise(goal) and skill is None:
                return [[_Errand(entry, None)]]
        try:
            return [list(clause) for clause in understand(goal)]
        except NotUnderstood as problem:
            raise self._refusal(f"The goal '{goal}' is outside the mission's vocabulary: {problem}.") from None

    def _errands(self, wish: GoalClause | Wave | _Errand, view: View, unmet: list[str]) -> Iterator[_Errand]:
        everything = isinstance(wish, GoalClause) and wish.thing is None
        for one in self._each_kind(wish, view) if isinstance(wish, GoalClause) and everything else [wish]:
            try:
                yield self._errand(one, first_fit=everything)
            except _Unmet as problem:
                unmet.append(str(problem))

    def _errand(self, wish: GoalClause | Wave | _Errand, first_fit: bool = False) -> _Errand:
        if isinstance(wish, _Errand):
            return wish
        fits = [entry for entry, skill in self._skills.items() if _serves(skill, wish)]
        if not fits:
            raise _Unmet(f"No skill can {_in_words(wish)}.")
        if isinstance(wish, Wave):
            return _Errand(fits[0], wish)
        if len(fits) > 1 and not first_fit:
            raise Refused(f"To {_in_words(wish)} could mean {' or '.join(map(repr, fits))}. Say which.")
        return _Errand(fits[0], self._skills[fits[0]], wish.count, wish)

    def _each_kind(self, wish: GoalClause, view: View) -> list[GoalClause]:
        """A wish for each kind of loose object. The tallest go first: they stand in the hand's way."""
        scene, held = view.scene, _held(view)
        if scene is None:
            raise Refused("This robot gives no object poses, so name the objects, or plan with a model (--model).")
        placements = [skill for skill in self._skills.values() if isinstance(skill, Placement)]
        for kept in wish.kept:  # a misspelt name must not lead to the object being moved
            if not matching(scene, kept) and not any(names(kept, skill.thing) for skill in placements):
                raise Refused(f"There is no '{kept}' to leave. {scene.contents()}")
        kinds: dict[str, float] = {}
        for item in scene.objects:
            served = any(names(skill.thing, item.label) for skill in placements)
            receives = any(names(skill.target, item.label) for skill in placements)
            # A load that no skill serves is put down first, and only then is it known to be out of place.
            wanted = served or not (receives or item.name in held or scene.is_put_away(item))
            if item.movable and wanted and not any(names(kept, item.label) for kept in wish.kept):
                kinds[item.label] = max(kinds.get(item.label, 0.0), item.bounds.size[2])
        return [replace(wish, thing=label, kept=()) for label in sorted(kinds, key=lambda label: -kinds[label])]

    def _refusal(self, problem: str) -> Refused:
        skills = "".join(f"\n  {entry}" for entry in self._skills)
        return Refused(f"{problem} Ask to clean the desk, or for any of:{skills}")


def _matchable(entry: str, skill: Instruction | None) -> bool:
    """Any other entry can only be asked for word for word."""
    try:
        return isinstance(skill, Placement | Handover | Wave) and bool(understand(entry))
    except NotUnderstood:
        return False


def _serves(skill: Instruction | None, wish: GoalClause | Wave) -> bool:
    if isinstance(wish, Wave):
        return isinstance(skill, Wave)
    if not isinstance(skill, Handover if wish.handover else Placement) or not _alike(wish.thing or "", skill.thing):
        return False
    return isinstance(skill, Handover) or bool(
        (not wish.target or (wish.relation == skill.relation and _alike(wish.target, skill.target)))
        and (not wish.discard or DISPOSAL.search(skill.target))
    )


def _alike(phrase: str, known: str) -> bool:
    """Either may be the fuller name. `_require_same` checks extra words against the scene."""
    return names(phrase, known) or names(known, phrase)


def _in_words(wish: GoalClause | Wave) -> str:
    if isinstance(wish, Wave):
        return "wave"
    if wish.handover:
        return f"hand over the {wish.thing}"
    where = f"{wish.relation} the {wish.target}" if wish.target else "away"
    return f"{'throw' if wish.discard else 'put'} the {wish.thing} {where}"


def _held(view: View) -> list[str]:
    return [item.name for item in in_hand(view.scene, view.state)]


def _in_hand(errand: _Errand, view: View) -> bool:
    return any(names(getattr(errand.skill, "thing", ""), item.label) for item in in_hand(view.scene, view.state))


def _failures(errand: _Errand, history: History) -> int:
    return sum(step.instruction == errand.entry for step in history.failed)


def _overtaken(errand: _Errand, later: list[_Errand], history: History) -> bool:
    """It has been done, and a later part of the goal moves the same things on."""
    thing = getattr(errand.skill, "thing", "")
    moved_on = any(other.entry != errand.entry and _alike(thing, getattr(other.skill, "thing", "")) for other in later)
    return moved_on and any(step.instruction == errand.entry for step in history.done)


def _steps(errand: _Errand, earlier: int, view: View, history: History, unmet: list[str]) -> list[PlanStep]:
    """What is still to do of an errand that follows `earlier` single runs of the same skill."""
    skill, wish, scene, first = errand.skill, errand.wish, view.scene, history.first.scene
    if first and scene:
        first = first.with_discoveries(scene)
    achieved = sum(step.instruction == errand.entry for step in history.done)
    rationale, left = "Asked for by name.", MAX_STEPS if errand.count or not achieved else 0
    if wish and isinstance(skill, Placement | Handover):
        _require_same(wish, skill, first)
        if scene and first:
            waiting = _waiting(errand.entry, skill, scene, _held(view))
            left = len(waiting)
            achieved = len(_waiting(errand.entry, skill, first, _held(history.first))) - left
            rationale = f"{'At hand' if wish.handover else 'Out of place'}: {', '.join(waiting)}."
            if (there := len(find(first, skill.thing))) < (errand.count or 0):
                unmet.append(f"The scene holds {there} of the {errand.count} {wish.thing} asked for.")
    if errand.count is None:
        return [PlanStep(errand.entry, "until_clear", rationale)] if left else []
    still = min(earlier + errand.count - achieved, left) - (max(0, min(earlier - achieved, left)) if earlier else 0)
    return [PlanStep(errand.entry, "single", rationale)] * still


def _require_same(wish: GoalClause, skill: Placement | Handover, scene: Scene | None) -> None:
    """The skill must mean the very objects that the goal does, or it would move others."""
    pairs = [(wish.thing or "", skill.thing)]
    pairs += [(wish.target or skill.target, skill.target)] if isinstance(skill, Placement) else []
    for said, known in pairs:
        if scene is None:
            if not names(said, known):
                raise _Unmet(f"No skill tells the {said} from any other {known}.")
        elif absent := next((phrase for phrase in (said, known) if not matching(scene, phrase)), None):
            raise _Unmet(f"There is no '{absent}' in the scene.")
        elif find(scene, said) != find(scene, known):
            raise _Unmet(f"No skill tells the {said} from any other {known}.")


def _waiting(entry: str, skill: Placement | Handover, scene: Scene, held: list[str]) -> list[str]:
    if isinstance(skill, Handover) or not matching(scene, skill.thing):  # what was handed over has left the scene
        return [item.name for item in matching(scene, skill.thing)]
    chores = (errand.chore for errand in ground(entry, scene))
    return [name for chore in chores if isinstance(chore, Put) for name in chore.waiting(scene, held)]
