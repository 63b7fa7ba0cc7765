"""Step writing: a grounded goal as the steps of a plan, in a vocabulary's words wherever it has them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from vla_core.language.entries import Entry, ground_entries
from vla_core.language.grounding import ground
from vla_core.language.parser import sole_command
from vla_core.language.subgoals import Give, GroundedGoal, Hold, Put, Subgoal
from vla_core.language.syntax import Handover, Placement
from vla_core.language.wording import sentence
from vla_core.lexicon import known_colours
from vla_core.mission import PlanStep
from vla_core.phrases import matching
from vla_core.robot import RobotState
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Refused


@dataclass(frozen=True)
class GoalStep:
    """A step of the whole goal, whether or not it is still to do."""

    step: PlanStep
    subgoal: Subgoal
    is_entry: bool  # its words are the vocabulary's, which are for any object of a kind


class StepWriter:
    """Writes the steps of one goal. What a closed vocabulary has no entry for is noted in `unmet`."""

    def __init__(
        self, vocabulary: Sequence[str], is_open: bool, takes_objects: bool, scene: Scene, state: RobotState | None
    ) -> None:
        self.unmet: list[str] = []
        self._vocabulary = vocabulary
        self._is_open = is_open
        self._takes_objects = takes_objects
        self._scene = scene
        self._state = state
        self._entries = ground_entries(vocabulary, scene)
        self._chosen: set[str] = set()

    def steps_for(self, goal: GroundedGoal) -> Iterator[GoalStep]:
        subgoal = goal.subgoal
        if not isinstance(subgoal, Put | Give):
            text = self._entry_that_grounds_to(goal)
            yield from [_entry_step(text, goal)] if text else self._own_words(goal)
            return
        for entry, things in self._by_entry(goal, subgoal):
            is_whole = len(things) == len(subgoal.things)
            part = replace(subgoal, things=things, every=subgoal.every and (is_whole or len(things) > 1))
            steps = self._entry_steps(entry, goal, part) if entry else []
            yield from steps or self._own_words(replace(goal, subgoal=part), entry)

    def _by_entry(self, goal: GroundedGoal, subgoal: Put | Give) -> list[tuple[Entry | None, tuple[str, ...]]]:
        """The objects, shared out among the entries that would take them to the same place in the same manner."""
        serving = [] if goal.slowly or goal.avoiding else [entry for entry in self._entries if _serves(entry, subgoal)]
        for_all = [entry for entry in serving if set(entry.things).issuperset(subgoal.things)]
        if for_all or not subgoal.every:
            return [(min(for_all, key=lambda entry: len(entry.things), default=None), subgoal.things)]
        entries = {name: next((entry for entry in serving if name in entry.things), None) for name in subgoal.things}
        return [
            (entry, tuple(name for name in subgoal.things if entries[name] is entry))
            for entry in dict.fromkeys(entries.values())
        ]

    def _entry_steps(self, entry: Entry, goal: GroundedGoal, subgoal: Put | Give) -> list[GoalStep]:
        """No steps, if the entry's words would mean other objects too, and the skill has only those words to go by."""
        phrase, *more = entry.command.things
        things = set(subgoal.things)
        goal = replace(goal, subgoal=subgoal)
        if more or phrase.count != 1:  # the entry moves several objects at once
            is_same = things == set(entry.things) and (subgoal.every or len(things) == 1)
            return [_entry_step(entry.text, goal)] if is_same else []
        if things in (set(entry.things), {item.name for item in matching(self._scene, phrase)}):
            return [_entry_step(entry.text, goal)]
        if steps := self._narrowed_by_colour(entry, goal, subgoal):
            return steps
        return [_entry_step(entry.text, goal)] if self._takes_objects and not self._is_open else []

    def _narrowed_by_colour(self, entry: Entry, goal: GroundedGoal, subgoal: Put | Give) -> list[GoalStep]:
        """The entry for "the pen" serves "the green pen" with that word added."""
        (phrase,) = entry.command.things
        items = [self._scene[name] for name in subgoal.things]
        colours = dict.fromkeys(colour for item in items for colour in known_colours(item.label, item.colours)[:1])
        steps = []
        covered: list[str] = []
        for colour in colours:
            text = re.sub(
                rf"\b{re.escape(phrase.text)}\b", rf"{colour} \g<0>", entry.text, count=1, flags=re.IGNORECASE
            )
            command = sole_command(text)
            if isinstance(command, Placement | Handover):
                things = tuple(item.name for item in matching(self._scene, command.things[0]))
                covered += things
                steps.append(_entry_step(text, replace(goal, subgoal=replace(subgoal, things=things))))
        is_exact = sorted(covered) == sorted(subgoal.things)
        return steps if is_exact and (subgoal.every or len(steps) == 1) else []

    def _entry_that_grounds_to(self, goal: GroundedGoal) -> str | None:
        for entry in self._vocabulary:
            with suppress(Refused):
                is_transport = isinstance(sole_command(entry), Placement | Handover)
                if not is_transport and ground(entry, self._scene) == [replace(goal, left_alone=())]:
                    return entry
        return None

    def _own_words(self, goal: GroundedGoal, wider_entry: Entry | None = None) -> list[GoalStep]:
        goal = replace(goal, subgoal=self._with_one_object(goal.subgoal))
        words = sentence(goal, self._scene)
        if self._is_open:
            return [GoalStep(PlanStep(words, "single", "A part of the goal.", goal), goal.subgoal, is_entry=False)]
        reason = f" The entry '{wider_entry.text}' would move other objects too." if wider_entry else ""
        self.unmet.append(f"No skill can {words[0].lower()}{words[1:]}{reason}")
        return []

    def _with_one_object(self, subgoal: Subgoal) -> Subgoal:
        """Where any one of several will do, the nearest is chosen, so that a second plan means the same one."""
        if not (isinstance(subgoal, Hold) or (isinstance(subgoal, Put | Give) and not subgoal.every)):
            return subgoal
        scene = self._scene
        hand = self._state.tool_pose.position if self._state else np.zeros(3)
        held = [item.name for item in in_hand(scene, self._state)]
        waiting = subgoal.waiting(scene, held) if isinstance(subgoal, Put) else subgoal.things

        def cost(name: str) -> tuple[bool, bool, float]:
            return name in self._chosen, name not in waiting, float(np.linalg.norm(scene[name].centroid - hand))

        nearest = min(subgoal.things, key=cost)
        self._chosen.add(nearest)
        return replace(subgoal, things=(nearest,))


def _serves(entry: Entry, subgoal: Put | Give) -> bool:
    if isinstance(subgoal, Give):
        return isinstance(entry.command, Handover)
    is_same_motion = isinstance(entry.command, Placement) and (entry.command.pushed or not subgoal.pushed)
    return is_same_motion and entry.destination == subgoal.destination


def _entry_step(entry: str, goal: GroundedGoal) -> GoalStep:
    """Each run of an entry's skill moves one object, and is verified. For all of them, it runs until none is left."""
    subgoal = goal.subgoal
    if isinstance(subgoal, Put | Give) and subgoal.every:
        one_at_a_time = replace(goal, subgoal=replace(subgoal, every=False))
        return GoalStep(PlanStep(entry, "until_clear", grounded=one_at_a_time), subgoal, is_entry=True)
    return GoalStep(PlanStep(entry, "single", "Asked for by name.", goal), subgoal, is_entry=True)
