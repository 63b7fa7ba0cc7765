"""Grounding: ties a goal or an instruction to the objects of a scene, or says why it cannot be.

Every phrase is resolved in the scene as it is, before any of the sentence is carried out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from vla_core.language.command_grounding import CommandGrounder, Homeless
from vla_core.language.homes import Homes
from vla_core.language.parser import parse
from vla_core.language.references import References
from vla_core.language.refusals import Absent, Ambiguous
from vla_core.language.subgoals import GroundedGoal, Put, Subgoal, Wave
from vla_core.language.syntax import Clause, Command, Handover, NounPhrase, Parse, Placement, PutAway, phrases_of
from vla_core.phrases import PhraseResolver, first_not_refused
from vla_core.scene import Scene
from vla_core.status import Refused

Stage = tuple[GroundedGoal, ...]  # the goals of one command, which may be reached in any order


@dataclass(frozen=True)
class GoalGrounding:
    """What a goal asks for in a scene, with the parts of it that the scene does not allow."""

    stages: tuple[Stage, ...]  # in the order in which they are to be done
    absent: tuple[Absent, ...] = ()
    homeless: tuple[Homeless, ...] = ()
    left_alone: tuple[str, ...] = ()  # the names of the objects that it makes an exception of

    @property
    def goals(self) -> list[GroundedGoal]:
        return [goal for stage in self.stages for goal in stage]


@dataclass(frozen=True)
class _GroundedClause:
    grounding: GoalGrounding
    groups: list[tuple[NounPhrase, tuple[str, ...]]]  # each of its phrases, with the names that it gave
    avoided: list[str]


def ground(text: str, scene: Scene) -> list[GroundedGoal]:
    """The goals of an instruction for a skill, which knows of no mission. There is at least one."""
    goals = ground_goal(text, scene)
    if not goals:
        raise Refused(f"'{text}' does not say what is to go where.")
    return goals


def ground_goal(goal: str, scene: Scene, vocabulary: Sequence[str] = ()) -> list[GroundedGoal]:
    """All of a goal, or else a refusal. The vocabulary says where things belong. "Put it down" gives no goals."""
    grounding = ground_parts(goal, scene, vocabulary)
    if grounding.absent:
        raise grounding.absent[0]
    if grounding.homeless:
        raise Refused(grounding.homeless[0].reason)
    return grounding.goals


def ground_parts(goal: str, scene: Scene, vocabulary: Sequence[str] = ()) -> GoalGrounding:
    """As much of a goal as the scene allows, if its parts do not depend on each other.

    Raises `NotRead`, `Absent`, `Ambiguous`, or `Refused` for what is clear and cannot be done.
    """
    clauses = parse(goal)
    resolver = PhraseResolver(scene)
    homes = Homes(vocabulary, scene)
    may_be_partial = all(_stands_alone(command) for clause in clauses for command in clause.parses[0].commands)
    grounded: list[_GroundedClause] = []
    for clause in clauses:
        earlier = [each.subgoal for before in grounded for each in before.grounding.goals]
        attempt = partial(_ground_clause, clause, resolver, homes, earlier)
        attempts = [partial(attempt, each, skips_absent=False) for each in clause.parses]
        if may_be_partial:
            attempts.append(partial(attempt, clause.parses[0], skips_absent=True))
        grounded.append(first_not_refused(attempts))
    _require_exceptions_kept(grounded, scene)

    parts = [each.grounding for each in grounded]
    named = {name for each in grounded for _, names in each.groups for name in names}
    left_alone = tuple(dict.fromkeys(name for part in parts for name in part.left_alone if name not in named))
    stages = _move_bases_first([stage for part in parts for stage in part.stages])
    return GoalGrounding(
        stages=tuple(tuple(replace(each, left_alone=left_alone) for each in stage) for stage in stages),
        absent=tuple(absent for part in parts for absent in part.absent),
        homeless=tuple(homeless for part in parts for homeless in part.homeless),
        left_alone=left_alone,
    )


def _stands_alone(command: Command) -> bool:
    """Whether it makes sense with any other command left out."""
    has_pronoun = any(phrase.is_pronoun for phrase in phrases_of(command))
    return isinstance(command, Placement | PutAway | Handover | Wave) and not has_pronoun


def _ground_clause(
    clause: Clause, resolver: PhraseResolver, homes: Homes, earlier: list[Subgoal], parse: Parse, skips_absent: bool
) -> _GroundedClause:
    references = References(parse, resolver, homes, earlier, skips_absent)
    grounder = CommandGrounder(references, homes)
    kept = tuple(references.kept)
    constrained = partial(GroundedGoal, avoiding=tuple(references.avoided), slowly=clause.slowly)
    stages = [tuple(map(constrained, grounder.ground(command))) for command in parse.commands]
    grounding = GoalGrounding(tuple(filter(None, stages)), tuple(references.absent), tuple(grounder.homeless), kept)
    return _GroundedClause(grounding, references.groups, references.avoided)


def _require_exceptions_kept(clauses: Sequence[_GroundedClause], scene: Scene) -> None:
    """An exception may be meant for other clauses too. Only one that names the object by itself may move it."""
    spared = {name for clause in clauses for name in (*clause.grounding.left_alone, *clause.avoided)}
    for phrase, names in (group for clause in clauses for group in clause.groups):
        names_it_alone = spared.issuperset(names) and not phrase.is_everything
        if (both := sorted(spared.intersection(names))) and not names_it_alone:
            raise Ambiguous(f"One part of the goal moves the {scene[both[0]].label}, and another leaves it alone.")


def _move_bases_first(stages: list[Stage]) -> list[Stage]:
    """A stack that is to be moved is built where it is to stand: the arm carries one thing at a time."""
    for index, (first, second) in enumerate(pairwise(stages)):
        stack = first[-1].subgoal
        move = second[0].subgoal
        if not (isinstance(stack, Put) and isinstance(move, Put) and stack.destination.relation in ("in", "on")):
            continue
        base = stack.destination.target
        moves_only_the_stack = len(second) == 1 and {base, *stack.things}.issuperset(move.things)
        if base in move.things and moves_only_the_stack and move.destination.target not in stack.things:
            moving_base = replace(second[0], subgoal=replace(move, things=(base,)))
            return [*stages[:index], (moving_base,), first, *_move_bases_first(stages[index + 2 :])]
    return stages
