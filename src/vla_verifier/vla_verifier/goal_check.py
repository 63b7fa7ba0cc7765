"""The whole-goal check: the user's own words hold, the hand is empty, and nothing else was carried off."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vla_core.geometry import Bounds
from vla_core.language.goals import DISPOSAL, GoalClause, NotUnderstood, load_to_put_down, understand
from vla_core.language.grammar import Placement, Wave, names, parse, parse_instruction
from vla_core.language.grounding import ground
from vla_core.language.spatial_relations import WORDS, Destination
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put
from vla_core.mission import PlanStep, Verdict, VerificationQuery, View, goal_of
from vla_core.phrases import find, matching
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused
from vla_verifier.postconditions import Postcondition, held, scene_of

CARRIED_OFF_M = 0.05  # that an object's middle has moved; less is a nudge, or the cameras' error


class GoalCheck:
    """It reads the goal for itself, so a plan that misses the goal cannot pass. The vocabulary says what "away" is."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        skills = {entry: parse_instruction(entry) for entry in vocabulary}
        self._placements = {entry: skill for entry, skill in skills.items() if isinstance(skill, Placement)}

    def require_readable(self, goal: str) -> None:
        if load_to_put_down(goal) is not None or parse(goal):
            return
        try:
            understand(goal)
        except NotUnderstood as problem:
            raise Refused(
                f"The scene verifier could not check the goal '{goal}': {problem}. Reword it, or use --verifier vlm."
            ) from None

    def verdict(self, question: VerificationQuery) -> Verdict:
        goal, now = question.step.instruction, question.now
        first = scene_of(question.before).with_discoveries(scene_of(now))
        before = replace(question.before, scene=first)
        verified = list(_conditions_of_steps(question.done, first))
        try:
            is_the_plan = bool(question.done) and goal == goal_of(question.done)
            asked = verified if is_the_plan else self._conditions(goal, before, now)
        except Refused as refusal:
            return Verdict("continue", f"The goal is not met. {refusal}")
        asked = _merged(asked)
        for index, condition in enumerate(asked):
            verdict = _verdict(condition, asked[index + 1 :], verified, before, now)
            if verdict.verdict != "completed":
                return replace(verdict, reason=f"The goal is not met: {verdict.reason}")
        if unasked := _carried_off(asked, verified, question.before, now):
            return Verdict("failed", f"More was moved than the goal asks for: {', '.join(unasked)}.", final=True)
        if (loads := held(now)) and not _may_hold(loads[0], asked, before):
            return Verdict("continue", f"The hand still holds the {scene_of(now)[loads[0]].label}.")
        return Verdict("completed", "All that the goal asks for is so, and nothing else was moved.")

    def _conditions(self, goal: str, before: View, now: View) -> list[Postcondition]:
        first = scene_of(before)
        if load_to_put_down(goal) is not None:
            return []
        try:
            return [Postcondition.of(errand.chore, 1) for errand in ground(goal, first)]
        except Refused as refusal:
            try:
                wishes = [wish for clause in understand(goal) for wish in clause]
            except NotUnderstood:
                raise refusal from None
        conditions = []
        for wish in wishes:
            if isinstance(wish, Wave):
                conditions.append(Postcondition(wish, 1))
            elif wish.thing is None:
                conditions += self._everything(wish, first, scene_of(now))
            elif wish.handover:
                conditions.append(Postcondition(Give(_names(find(first, wish.thing))), wish.count))
            else:
                conditions.append(self._put(wish, find(first, wish.thing), first, scene_of(now)))
        return conditions

    def _everything(self, wish: GoalClause, first: Scene, now: Scene) -> Iterator[Postcondition]:
        kept = [item.name for phrase in wish.kept for item in matching(first, phrase)]
        targets = [wish.target, *(skill.target for skill in self._placements.values())]
        for item in first.without(*kept).objects:
            if not item.movable or item.name not in _names(now.objects):
                continue
            has_skill = any(names(skill.thing, item.label) for skill in self._placements.values())
            receives = any(names(target, item.label) for target in targets)
            if has_skill or not (receives or first.is_put_away(item)):
                yield self._put(wish, [item], first, now)

    def _put(self, wish: GoalClause, items: list[SceneObject], first: Scene, now: Scene) -> Postcondition:
        label = items[0].label
        if wish.target:
            sentence = f"put {items[0].name} {WORDS.get(wish.relation, wish.relation)} the {wish.target}"
            return Postcondition(Put(_names(items), _destination(sentence, first)), wish.count)
        homes = [
            _destination(entry, first)
            for entry, skill in self._placements.items()
            if names(skill.thing, label) and matching(first, skill.target)
        ]
        homes = homes or [
            Destination(relation, place.name)
            for place in now.without(*_names(items)).objects
            for relation in ("in", "on")
            if not place.is_furniture and any(now[item.name].is_at(relation, place) for item in items)
        ]
        homes = [home for home in homes if not wish.discard or DISPOSAL.search(first[home.target].label)]
        if not homes:
            raise Refused(f"The {label} has not been {'thrown' if wish.discard else 'put'} away.")
        puts = (Put(_names(items), home) for home in homes)
        return Postcondition(min(puts, key=lambda put: len(put.waiting(now))), wish.count)


def _names(items: Sequence[SceneObject]) -> tuple[str, ...]:
    return tuple(item.name for item in items)


def _destination(sentence: str, scene: Scene) -> Destination:
    put = ground(sentence, scene)[-1].chore
    assert isinstance(put, Put)
    return put.destination


def _conditions_of_steps(steps: Sequence[PlanStep], first: Scene) -> Iterator[Postcondition]:
    for step in steps:
        with suppress(Refused):  # its words made sense only in the middle of the mission
            count = 1 if step.completion_mode == "single" else None
            yield from [Postcondition.of(errand.chore, count) for errand in ground(step.instruction, first)]


def _merged(conditions: Sequence[Postcondition]) -> list[Postcondition]:
    """ "A pen" twice over is two pens."""
    merged: list[Postcondition] = []
    for condition in conditions:
        for earlier in [each for each in merged if each.chore == condition.chore]:
            merged.remove(earlier)
            count = earlier.count + condition.count if earlier.count and condition.count else None
            condition = Postcondition(condition.chore, count)
        merged.append(condition)
    return merged


def _verdict(
    condition: Postcondition, later: Sequence[Postcondition], verified: Sequence[Postcondition], before: View, now: View
) -> Verdict:
    """What leaves no trace, or is undone by a later part of the goal, counts if a verified step did it."""
    chore = condition.chore
    if isinstance(chore, Wave):
        waves = sum(isinstance(step.chore, Wave) for step in verified)
        return Verdict("completed" if waves >= (condition.count or 1) else "continue", f"The arm waved {waves} times.")
    moved_on = any(set(condition.objects) & set(each.objects) for each in later)
    if moved_on or (later and isinstance(chore, Hold | Hover)):
        if any(_does(step, condition) for step in verified):
            return Verdict("completed", "A step did it.")
        return condition.verdict(before, before)
    return condition.verdict(before, now)


def _does(step: Postcondition, asked: Postcondition) -> bool:
    done, wanted = step.chore, asked.chore
    if isinstance(wanted, Operate | Hover) or type(done) is not type(wanted):
        return done == wanted
    same_place = getattr(done, "destination", None) == getattr(wanted, "destination", None)
    return same_place and bool(set(step.objects) & set(asked.objects))


def _carried_off(
    asked: Sequence[Postcondition], verified: Sequence[Postcondition], before: View, now: View
) -> list[str]:
    """The loose objects that have moved and were not to; of a kind that was to, all, if more moved than was asked."""
    first, scene = scene_of(before), scene_of(now)
    handed_over = {name for step in verified if isinstance(step.chore, Give) for name in step.objects}
    moved = []
    for item in first.objects:
        if item.name not in _names(scene.objects):
            moved += [item.name] if item.name in handed_over else []
        elif item.movable or scene[item.name].movable:
            moved += [item.name] if _has_left(item.bounds, scene[item.name].bounds) else []

    allowance: Counter[tuple[str, ...]] = Counter()
    for condition in asked:
        allowance[condition.objects] += condition.count or len(condition.objects)
    allowed = {*held(before)}
    for objects, count in allowance.items():
        if len(set(objects) & set(moved) - set(held(before))) <= count:
            allowed |= set(objects)
    carriers = [item for item in first.objects if item.name in allowed or item.joint]
    return [name for name in moved if name not in allowed and not _rode_on(first[name], carriers, scene)]


def _has_left(before: Bounds, now: Bounds) -> bool:
    """A box that has only grown or shrunk, as the cameras saw more of its object, has not."""
    far = np.linalg.norm(now.centre - before.centre) > CARRIED_OFF_M
    return bool(far and not (now.contains(before.centre) or before.contains(now.centre)))


def _rode_on(item: SceneObject, carriers: Sequence[SceneObject], now: Scene) -> bool:
    """Whether it was in or on something that was asked to move, or a drawer, and still is."""
    present = _names(now.objects)
    return item.name in present and any(
        item.is_at(relation, carrier) and now[item.name].is_at(relation, now[carrier.name])
        for carrier in carriers
        for relation in ("in", "on")
        if carrier.name != item.name and carrier.name in present
    )


def _may_hold(load: str, asked: Sequence[Postcondition], before: View) -> bool:
    """Whether the goal ends with picking it up, or only moves a hand that held it already."""
    handling = [condition for condition in asked if not isinstance(condition.chore, Hover)]
    if not handling:
        return bool(asked) and load in held(before)
    return isinstance(handling[-1].chore, Hold) and load in handling[-1].objects
