"""Goal conditions: the postconditions that the user's own words ask for, whatever the plan was."""

from collections.abc import Sequence

from vla_core.language.command_grounding import Homeless
from vla_core.language.entries import is_waste_container
from vla_core.language.grounding import ground_parts
from vla_core.language.subgoals import GroundedGoal, Put
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_verifier.relations import lies_at, places_of


def read_goal_here(goal: str, vocabulary: Sequence[str], baseline: Scene, now: Scene) -> list[GroundedGoal]:
    """For a goal that came without its grounded form. Raises `Refused` if it cannot be grounded."""
    grounding = ground_parts(goal, baseline, vocabulary)
    if grounding.absent:
        raise grounding.absent[0]
    put_away = [_wherever_it_is(homeless, baseline, now) for homeless in grounding.homeless]
    return [*grounding.goals, *(GroundedGoal(put, left_alone=grounding.left_alone) for put in put_away)]


def _wherever_it_is(homeless: Homeless, baseline: Scene, now: Scene) -> Put:
    """Where no entry of the vocabulary says where objects belong, any place but a table or the floor is "away"."""
    present = [item for item in now.objects if item.name in homeless.things]
    places = [place for item in present for place in places_of(item, now) if place.target not in homeless.things]
    if homeless.discard:
        places = [place for place in places if is_waste_container(now[place.target].label)]
    if not places:
        label = baseline[homeless.things[0]].label
        raise Refused(f"The {label} has not been {'thrown' if homeless.discard else 'put'} away.")
    fullest = max(places, key=lambda place: sum(lies_at(item, place, now) for item in present))
    return Put(homeless.things, fullest, homeless.every)
