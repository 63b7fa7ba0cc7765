"""The rule-based planner: matches a goal's clauses with the vocabulary, and with what the scene still needs."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vla_core.cancellation import Cancellation
from vla_core.descriptions import contents, plain_phrases
from vla_core.language.goals import WASTE_CONTAINER, GoalClause, NotUnderstood, parse_goal
from vla_core.language.grammar import (
    Handover,
    Instruction,
    Placement,
    Wave,
    normalise,
    parse_instruction,
    phrase_names_label,
)
from vla_core.language.grounding import ground, require_clauses
from vla_core.language.subgoals import Put
from vla_core.lexicon import canonical_words, phrase_names_object, split_colours
from vla_core.mission import MAX_PLAN_STEPS, Brief, History, Plan, PlanStep, Track, View
from vla_core.phrases import find, matching
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Refused
from vla_planner.planners.open_vocabulary import plan_open_vocabulary
from vla_planner.planners.unnamed_objects import possible_clutter, unnamed_remark


@dataclass(frozen=True)
class _SkillRequest:
    """A clause, with the entry of the vocabulary that serves it."""

    entry: str
    skill: Instruction | None  # None for an entry that is only known by name
    count: int | None = 1
    clause: GoalClause | None = None


class _UnmetClause(Exception):
    """A part of the goal that is understood, and cannot be done."""


class RulePlanner:
    """The built-in `Planner`. It reads the goal with a grammar, and the state of the work from the scene."""

    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        skills = {entry: parse_instruction(entry) for entry in brief.vocabulary}
        self._skills = {entry: skill if _is_matchable(entry, skill) else None for entry, skill in skills.items()}

    def check(self, goal: str) -> None:
        if not self._skills:
            require_clauses(goal)
            return
        unmet = []
        for clause in (clause for part in self._understand(goal) for clause in part):
            try:
                if not _is_for_everything(clause):
                    self._request_for(clause)
                return
            except _UnmetClause as problem:
                unmet.append(str(problem))
        raise self._refusal(f"The goal '{goal}' is impossible with the mission's vocabulary. {' '.join(unmet)}")

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        if not self._skills:
            return plan_open_vocabulary(goal, view, history)
        requests: list[_SkillRequest] = []
        unmet: list[str] = []
        first = history.first.scene
        if first and view.scene:
            first = first.with_discoveries(view.scene)
        parts = self._understand(goal)
        for part in parts:
            found = [request for clause in part for request in self._requests_for(clause, view, unmet)]
            found = [_narrowed_by_colour(request, first) for request in found]
            # What is in the hand cannot wait. What has failed goes last, when less is in its way.
            requests += sorted(
                found, key=lambda request: (not _is_for_the_load(request, view), _failures(request, history))
            )
        steps: list[PlanStep] = []
        asked: Counter[str] = Counter()
        for index, request in enumerate(requests):
            try:
                if not _is_superseded(request, requests[index + 1 :], history):
                    wanted = _remaining_steps(request, asked[request.entry], view, first, history, unmet)
                    steps += [step for step in wanted if request.count or step not in steps]
            except _UnmetClause as problem:
                unmet.append(str(problem))
            asked[request.entry] += request.count or 0
        if len(steps) > MAX_PLAN_STEPS:
            raise Refused(f"The goal takes {len(steps)} steps; the limit is {MAX_PLAN_STEPS}.")
        is_for_everything = any(_is_for_everything(clause) for part in parts for clause in part)
        remark = unnamed_remark(view.scene) if is_for_everything and view.scene else ""
        if remark and not (steps or history.done or history.failed):  # a desk full of strange things is not clean
            unmet.append(f"Nothing that could be named is out of place. {remark}")
        elif remark and not steps and view.scene and (clutter := possible_clutter(view.scene)):
            unmet.append(f"What could not be named may be out of place: {', '.join(clutter)}.")
        return Plan(tuple(steps), tuple(dict.fromkeys(unmet)), remark)

    def _understand(self, goal: str) -> list[list[GoalClause | Wave | _SkillRequest]]:
        for entry, skill in self._skills.items():
            if normalise(entry) == normalise(goal) and skill is None:
                return [[_SkillRequest(entry, None)]]
        try:
            return [list(part) for part in parse_goal(goal)]
        except NotUnderstood as problem:
            raise self._refusal(f"The goal '{goal}' is outside the mission's vocabulary: {problem}.") from None

    def _requests_for(
        self, clause: GoalClause | Wave | _SkillRequest, view: View, unmet: list[str]
    ) -> Iterator[_SkillRequest]:
        everything = _is_for_everything(clause)
        for one in self._clause_per_kind(clause, view) if isinstance(clause, GoalClause) and everything else [clause]:
            try:
                yield self._request_for(one, first_fit=everything)
            except _UnmetClause as problem:
                unmet.append(str(problem))

    def _request_for(self, clause: GoalClause | Wave | _SkillRequest, first_fit: bool = False) -> _SkillRequest:
        if isinstance(clause, _SkillRequest):
            return clause
        fits = [entry for entry, skill in self._skills.items() if _serves(skill, clause)]
        if not fits:
            raise _UnmetClause(f"No skill can {_in_words(clause)}.")
        if isinstance(clause, Wave):
            return _SkillRequest(fits[0], clause)
        if len(fits) > 1 and not first_fit:
            raise Refused(f"To {_in_words(clause)} could mean {' or '.join(map(repr, fits))}. Say which.")
        return _SkillRequest(fits[0], self._skills[fits[0]], clause.count, clause)

    def _clause_per_kind(self, clause: GoalClause, view: View) -> list[GoalClause]:
        """A clause for each kind of loose object. The tallest go first: they stand in the hand's way."""
        scene = view.scene
        held = _held(view)
        if scene is None:
            raise Refused("This robot gives no object poses, so name the objects, or plan with a model (--model).")
        placements = [skill for skill in self._skills.values() if isinstance(skill, Placement)]
        for phrase in clause.kept:  # a misspelt name must not lead to the object being moved
            if not (matching(scene, phrase) or any(phrase_names_label(phrase, skill.thing) for skill in placements)):
                raise Refused(f"There is no '{phrase}' to leave. {contents(scene, phrase)}")
        kept = [item for phrase in clause.kept for item in matching(scene, phrase)]
        heights: dict[str, float] = {}  # by the phrase for each kind
        for item in scene.objects:
            served = any(phrase_names_object(skill.thing, item) for skill in placements)
            receives = any(phrase_names_object(skill.target, item) for skill in placements)
            # A load that no skill serves is put down first, and only then is it known to be out of place.
            wanted = served or not (receives or item.name in held or scene.is_put_away(item))
            if item.movable and wanted and item not in kept:
                phrase = _phrase_without(item, kept, scene)
                heights[phrase] = max(heights.get(phrase, 0.0), item.bounds.size[2])
        return [replace(clause, thing=phrase, kept=()) for phrase in sorted(heights, key=lambda each: -heights[each])]

    def _refusal(self, problem: str) -> Refused:
        skills = "".join(f"\n  {entry}" for entry in self._skills)
        return Refused(f"{problem} Ask to clean the desk, or for any of:{skills}")


def _is_for_everything(clause: GoalClause | Wave | _SkillRequest) -> bool:
    return isinstance(clause, GoalClause) and clause.thing is None


def _phrase_without(item: SceneObject, kept: list[SceneObject], scene: Scene) -> str:
    """Words for the object and others like it, which mean none of those that are to stay."""
    for phrase in plain_phrases(item):
        if not any(other in kept for other in matching(scene, phrase)):
            return phrase
    raise Refused(f"No words tell the {item.label} that is to stay from the one that is to go.")


def _narrowed_by_colour(request: _SkillRequest, scene: Scene | None) -> _SkillRequest:
    """The entry for "the pen" serves "the green pen" with that word added, where there are other pens too."""
    skill = request.skill
    if not (scene and request.clause and request.clause.thing and isinstance(skill, Placement | Handover)):
        return request
    colours, _ = split_colours(canonical_words(request.clause.thing))
    if not colours or len(matching(scene, request.clause.thing)) in (0, len(matching(scene, skill.thing))):
        return request
    name = rf"\b{re.escape(skill.thing)}\b"
    entry = re.sub(name, rf"{' '.join(colours)} \g<0>", request.entry, count=1, flags=re.IGNORECASE)
    return replace(request, entry=entry, skill=parse_instruction(entry))


def _is_matchable(entry: str, skill: Instruction | None) -> bool:
    """Any other entry can only be asked for word for word."""
    try:
        return isinstance(skill, Placement | Handover | Wave) and bool(parse_goal(entry))
    except NotUnderstood:
        return False


def _serves(skill: Instruction | None, clause: GoalClause | Wave) -> bool:
    if isinstance(clause, Wave):
        return isinstance(skill, Wave)
    if not isinstance(skill, Handover if clause.handover else Placement) or not _same_name(
        clause.thing or "", skill.thing
    ):
        return False
    return isinstance(skill, Handover) or bool(
        (not clause.target or (clause.relation == skill.relation and _same_name(clause.target, skill.target)))
        and (not clause.discard or WASTE_CONTAINER.search(skill.target))
    )


def _same_name(phrase: str, known: str) -> bool:
    """Either may be the fuller name. `_require_same_objects` checks extra words against the scene."""
    return phrase_names_label(phrase, known) or phrase_names_label(known, phrase)


def _in_words(clause: GoalClause | Wave) -> str:
    if isinstance(clause, Wave):
        return "wave"
    if clause.handover:
        return f"hand over the {clause.thing}"
    where = f"{clause.relation} the {clause.target}" if clause.target else "away"
    return f"{'throw' if clause.discard else 'put'} the {clause.thing} {where}"


def _held(view: View) -> list[str]:
    return [item.name for item in in_hand(view.scene, view.state)]


def _is_for_the_load(request: _SkillRequest, view: View) -> bool:
    thing = getattr(request.skill, "thing", "")
    return any(phrase_names_object(thing, item) for item in in_hand(view.scene, view.state))


def _failures(request: _SkillRequest, history: History) -> int:
    return sum(step.instruction == request.entry for step in history.failed)


def _is_superseded(request: _SkillRequest, later: list[_SkillRequest], history: History) -> bool:
    """It has been done, and a later part of the goal moves the same things on."""
    thing = getattr(request.skill, "thing", "")
    moved_on = any(
        other.entry != request.entry and _same_name(thing, getattr(other.skill, "thing", "")) for other in later
    )
    return moved_on and any(step.instruction == request.entry for step in history.done)


def _remaining_steps(
    request: _SkillRequest, earlier: int, view: View, first: Scene | None, history: History, unmet: list[str]
) -> list[PlanStep]:
    """What is still to do of a request that follows `earlier` single runs of the same skill."""
    skill = request.skill
    clause = request.clause
    scene = view.scene
    achieved = sum(step.instruction == request.entry for step in history.done)
    rationale = "Asked for by name."
    left = MAX_PLAN_STEPS if request.count or not achieved else 0  # without a scene, only the history tells
    if clause and isinstance(skill, Placement | Handover):
        _require_same_objects(clause, skill, first)
        if scene and first:
            waiting = _waiting(request.entry, skill, scene, _held(view))
            left = len(waiting)
            achieved = len(_waiting(request.entry, skill, first, _held(history.first))) - left
            rationale = f"{'At hand' if clause.handover else 'Out of place'}: {', '.join(waiting)}."
            there = len(find(first, skill.thing))
            if there < (request.count or 0):
                unmet.append(f"The scene holds {there} of the {request.count} {clause.thing} asked for.")
    if request.count is None:
        return [PlanStep(request.entry, "until_clear", rationale)] if left else []
    runs_with_earlier = min(earlier + request.count - achieved, left)
    earlier_runs = max(0, min(earlier - achieved, left)) if earlier else 0
    return [PlanStep(request.entry, "single", rationale)] * (runs_with_earlier - earlier_runs)


def _require_same_objects(clause: GoalClause, skill: Placement | Handover, scene: Scene | None) -> None:
    """The skill must mean the very objects that the goal does, or it would move others."""
    pairs = [(clause.thing or "", skill.thing)]
    if isinstance(skill, Placement):
        pairs.append((clause.target or skill.target, skill.target))
    for said, known in pairs:
        if scene is None:
            if not phrase_names_label(said, known):
                raise _UnmetClause(f"No skill tells the {said} from any other {known}.")
        elif absent := next((phrase for phrase in (said, known) if not matching(scene, phrase)), None):
            raise _UnmetClause(f"There is no '{absent}' in the scene. {contents(scene, absent)}")
        elif find(scene, said) != find(scene, known):
            raise _UnmetClause(f"No skill tells the {said} from any other {known}.")


def _waiting(entry: str, skill: Placement | Handover, scene: Scene, held: list[str]) -> list[str]:
    """One that the cameras have lost is left out. It so counts towards the goal, and no other is moved in its place."""
    if isinstance(skill, Handover) or not matching(scene, skill.thing):  # what was handed over has left the scene
        names = [item.name for item in matching(scene, skill.thing)]
    else:
        subgoals = (grounded.subgoal for grounded in ground(entry, scene))
        names = [name for subgoal in subgoals if isinstance(subgoal, Put) for name in subgoal.waiting(scene, held)]
    return [name for name in names if name in held or scene[name].evidence != "missing"]
