"""Goal conditions: the postconditions that the user's own words ask for, whatever the plan was."""

from collections.abc import Iterator, Sequence

from vla_core.language.goals import WASTE_CONTAINER, GoalClause, NotUnderstood, load_to_put_down, parse_goal
from vla_core.language.grammar import Placement, Wave, parse_instruction
from vla_core.language.grounding import ground
from vla_core.language.spatial_relations import RELATION_WORDS, Destination
from vla_core.language.subgoals import Give, Put
from vla_core.lexicon import phrase_names_object
from vla_core.phrases import find, matching
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused
from vla_verifier.postconditions import Postcondition
from vla_verifier.relations import lies_at, places_of


class GoalConditions:
    """Turns a goal into postconditions. The vocabulary's placement skills say where "away" is for each object."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        skills = {entry: parse_instruction(entry) for entry in vocabulary}
        self._placements = {entry: skill for entry, skill in skills.items() if isinstance(skill, Placement)}

    def of(self, goal: str, baseline: Scene, now: Scene) -> list[Postcondition]:
        """Raises `Refused` if the goal cannot be grounded."""
        if load_to_put_down(goal) is not None:
            return []
        try:
            return [Postcondition.of(grounded.subgoal, 1) for grounded in ground(goal, baseline)]
        except Refused as refusal:
            try:
                clauses = [clause for group in parse_goal(goal) for clause in group]
            except NotUnderstood:
                raise refusal from None
        conditions = []
        for clause in clauses:
            if isinstance(clause, Wave):
                conditions.append(Postcondition(clause, 1))
            elif clause.thing is None:
                conditions += self._put_everything(clause, baseline, now)
            elif clause.handover:
                conditions.append(Postcondition(Give(_names(find(baseline, clause.thing))), clause.count))
            else:
                conditions.append(self._put(clause, find(baseline, clause.thing), baseline, now))
        return conditions

    def _put_everything(self, clause: GoalClause, baseline: Scene, now: Scene) -> Iterator[Postcondition]:
        """Containers, and objects that were put away already, are left out unless a skill is for them."""
        kept = [item.name for phrase in clause.kept for item in matching(baseline, phrase)]
        targets = [clause.target, *(skill.target for skill in self._placements.values())]
        in_use = {
            place.target for item in baseline.objects for place in places_of(item, baseline) if place.relation == "in"
        }
        for item in baseline.without(*kept).objects:
            if not item.movable or item.name not in now.names:
                continue
            has_skill = any(phrase_names_object(skill.thing, item) for skill in self._placements.values())
            is_target = any(phrase_names_object(target, item) for target in targets)
            if has_skill or not (is_target or item.name in in_use or places_of(item, baseline)):
                yield self._put(clause, [item], baseline, now)

    def _put(self, clause: GoalClause, items: list[SceneObject], baseline: Scene, now: Scene) -> Postcondition:
        if clause.target:
            sentence = f"put {items[0].name} {RELATION_WORDS.get(clause.relation, clause.relation)} the {clause.target}"
            return Postcondition(Put(_names(items), _destination(sentence, baseline)), clause.count)
        label = items[0].label
        present = [item for item in now.objects if item.name in _names(items)]
        destinations = self._skill_destinations(items[0], baseline) or _present_destinations(present, now)
        if clause.discard:
            destinations = [each for each in destinations if WASTE_CONTAINER.search(baseline[each.target].label)]
        if not destinations:
            raise Refused(f"The {label} has not been {'thrown' if clause.discard else 'put'} away.")
        fullest = max(destinations, key=lambda place: sum(lies_at(item, place, now) for item in present))
        return Postcondition(Put(_names(items), fullest), clause.count)

    def _skill_destinations(self, item: SceneObject, scene: Scene) -> list[Destination]:
        return [
            _destination(entry, scene)
            for entry, skill in self._placements.items()
            if phrase_names_object(skill.thing, item) and matching(scene, skill.target)
        ]


def _present_destinations(items: Sequence[SceneObject], now: Scene) -> list[Destination]:
    """What any of the objects is in or on, other than a table or the floor."""
    return [place for item in items for place in places_of(item, now) if place.target not in _names(items)]


def _destination(sentence: str, scene: Scene) -> Destination:
    put = ground(sentence, scene)[-1].subgoal
    assert isinstance(put, Put)
    return put.destination


def _names(items: Sequence[SceneObject]) -> tuple[str, ...]:
    return tuple(item.name for item in items)
