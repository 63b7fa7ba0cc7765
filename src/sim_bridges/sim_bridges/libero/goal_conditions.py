"""The conditions of a LIBERO task's goal, each judged by LIBERO's own predicate."""

from collections.abc import Mapping

from sim_bridges.libero.simulation import LiberoSimulation
from vla_core.ground_truth import GoalCondition


def goal_conditions(simulation: LiberoSimulation, names_by_body: Mapping[int, str]) -> list[GoalCondition]:
    """`names_by_body` has the scene's loose objects and jointed parts."""
    env = simulation.env
    conditions = []
    for condition in env.parsed_problem["goal_state"]:
        subject = env.get_object(condition[1])  # an object, a fixture, or a region such as a drawer's inside
        bodies = [simulation.model.joint(joint).bodyid[0] for joint in subject.joints or ()]
        objects = tuple(names_by_body[body] for body in bodies if body in names_by_body)
        conditions.append(GoalCondition(" ".join(condition), objects, bool(env._eval_predicate(condition))))
    return conditions
