"""Goal conditions: the postconditions that the user's own words ask for, whatever the plan was."""

from collections.abc import Sequence

from vla_core.language.command_grounding import Homeless
from vla_core.language.entries import is_waste_container
from vla_core.language.grounding import ground_parts
from vla_core.language.subgoals import Put
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_verifier.postconditions import Postcondition
from vla_verifier.relations import lies_at, places_of


class GoalConditions:
    """Turns a goal into postconditions. The vocabulary's placements say where "away" is for each object."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._vocabulary = vocabulary

    def of(self, goal: str, baseline: Scene, now: Scene) -> list[Postcondition]:
        """Raises `Refused` if the goal cannot be grounded."""
        grounding = ground_parts(goal, baseline, self._vocabulary)
        if grounding.absent:
            raise grounding.absent[0]
        subgoals = [grounded.subgoal for grounded in grounding.goals]
        subgoals += [_where_they_went(homeless, baseline, now) for homeless in grounding.homeless]
        return [Postcondition.of(subgoal, 1) for subgoal in subgoals]


def _where_they_went(homeless: Homeless, baseline: Scene, now: Scene) -> Put:
    """With no entry for them, whatever they are in or on will do, other than a table or the floor."""
    present = [item for item in now.objects if item.name in homeless.things]
    places = [place for item in present for place in places_of(item, now) if place.target not in homeless.things]
    if homeless.discard:
        places = [place for place in places if is_waste_container(now[place.target].label)]
    if not places:
        label = baseline[homeless.things[0]].label
        raise Refused(f"The {label} has not been {'thrown' if homeless.discard else 'put'} away.")
    fullest = max(places, key=lambda place: sum(lies_at(item, place, now) for item in present))
    return Put(homeless.things, fullest, homeless.every)
