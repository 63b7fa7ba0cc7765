"""The conditions of a desk's goal, each judged by the desk's own success check."""

from dataclasses import replace

import mujoco

from sim_bridges.desk.goal_score import Goal, is_in_place
from sim_bridges.desk.score import DESTINATIONS, misplaced_items
from sim_bridges.desk.suite import SKILL_INSTRUCTIONS
from vla_core.ground_truth import GoalCondition
from vla_core.suite import EpisodeSetup
from vla_description import desk


def built_in_conditions(model: mujoco.MjModel, data: mujoco.MjData, setup: EpisodeSetup) -> list[GoalCondition]:
    """A skill needs one item of its kind in place, and a clean desk every item."""
    misplaced = misplaced_items(model, data)
    kinds = {item.name: item.label.split()[-1] for item in desk.ITEMS}
    if setup.suite != "desk_skills":
        return [
            GoalCondition(f"in {name} {DESTINATIONS[kind].name}", (name,), name not in misplaced)
            for name, kind in kinds.items()
        ]
    kind = list(SKILL_INSTRUCTIONS)[setup.task]
    names = tuple(name for name in kinds if kinds[name] == kind)
    return [GoalCondition(f"in {kind} {DESTINATIONS[kind].name}", names, any(name not in misplaced for name in names))]


def scene_goal_conditions(
    model: mujoco.MjModel, data: mujoco.MjData, setting: desk.Desk, goal: Goal, moved: set[str]
) -> list[GoalCondition]:
    """`moved` are the items that are no longer where they began."""
    relation = "in" if goal.inside else "on"
    conditions = [
        GoalCondition(
            f"{relation} {name} {goal.place}",
            (name,),
            is_in_place(model, data, setting, replace(goal, objects=(name,))),
        )
        for name in goal.objects
    ]
    return [*conditions, GoalCondition("nothing else is moved", (), moved <= set(goal.objects))]
