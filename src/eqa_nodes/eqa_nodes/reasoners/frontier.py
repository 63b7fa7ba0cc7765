"""Frontier exploration with a scene graph: it looks out for the question's subject, and answers from where that is."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from eqa_nodes.detection import crop
from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Answer, ExplorationStep, Inquiry, Reasoner, Shot
from eqa_nodes.mapping.rooms import room_numbers
from eqa_nodes.prompts import answer_from, choice_likelihoods
from eqa_nodes.reasoners.choice_scoring import ChoiceScoringStrategy
from eqa_nodes.scene_graph import ObjectNode, SceneGraph
from vla_core.answering.choices import matching_choice, nearest_count
from vla_core.answering.question_parsing import (
    asks_count,
    asks_existence,
    asks_place,
    asks_surroundings,
    mentioned_objects,
    subject_of,
)
from vla_core.sites import Pose2D

CLEAR_VIEW_QUALITY = 0.25  # a poorer view of an object counts for less
MIN_RELEVANCE_TO_ASK = 0.1  # below it, the model is not asked about a view
MIN_RELEVANCE_IF_PRESENT = 0.3  # an object that does not reach it is not taken for the subject
SAME_OBJECT_DISTANCE_M = 0.45  # between two nodes, which are then counted once
SURROUNDINGS_MARGIN_SHARE = 1.0  # of a crop that shows what an object stands on or by
MAX_LANDMARKS = 4
MAX_COUNTED_EVIDENCE = 6
RANDOM_STEP_RADIUS_CELLS = 30
ROOM_WORDS = ("room", "kitchen", "hall", "study", "office", "garage")


class FrontierStrategy(ChoiceScoringStrategy):
    """Covers the site. The scene graph tells whether the subject is there and how often; the model, all else."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._subject = subject_of(inquiry.question)
        # Of "a book on the table", the graph can tell only whether there is a book.
        self._is_unqualified = len(mentioned_objects(inquiry.question)) == 1
        self._graph = SceneGraph(inquiry, [self._subject])
        self._crops: dict[Shot, Shot] = {}

    def score(self, exploration: Exploration, step: ExplorationStep) -> None:
        inquiry = self._inquiry
        node = max(self._graph.add(step.shot), key=self._relevance, default=None)
        if node is None:
            return
        step.relevance = self._relevance(node)
        self._crops[step.shot] = self._view_of(node)
        if not inquiry.choices or step.relevance < MIN_RELEVANCE_TO_ASK or self._needs_whole_walk():
            return
        if affirmation := self._existence_choice("yes"):
            step.likelihoods = [float(choice == affirmation) for choice in inquiry.choices]
        else:
            shown = self._crops[step.shot]
            step.likelihoods = choice_likelihoods(inquiry, [shown.jpeg], inquiry.question, inquiry.choices)

    def evidence(self, step: ExplorationStep) -> list[Shot]:
        close_up = self._crops.get(step.shot)
        return [step.shot, close_up] if close_up else [step.shot]

    def conclude(self, exploration: Exploration) -> Answer:
        inquiry = self._inquiry
        found = self._instances()
        if not found:
            inquiry.notes.append(f"No {self._subject} was found in {len(exploration.steps)} views.")
        best = max(self._graph.nodes, key=self._relevance, default=None)
        evidence = [best.best.shot, self._view_of(best)] if best else [exploration.current.shot]
        if reply := self._existence_choice("yes" if found else "no"):
            return Answer.certain(reply, inquiry.choices, evidence, seen=bool(found))
        if count := self._count_choice(len(found)):
            close_ups = [node.best.close_up for node in found[:MAX_COUNTED_EVIDENCE]]
            return Answer.certain(count, inquiry.choices, close_ups or evidence, seen=bool(found))
        if best and self._asks_room():
            answer = self._answer_from_room(exploration, best)
        elif any(step.likelihoods for step in exploration.steps):
            answer = replace(super().conclude(exploration), seen=True)
        else:
            answer = answer_from(inquiry, evidence[-1:]).citing(evidence)
        return answer if found else answer.guessed()

    def _relevance(self, node: ObjectNode) -> float:
        clearness = min(node.best.quality / CLEAR_VIEW_QUALITY, 1.0)
        return float(expit(self._graph.margin(node, self._subject))) * clearness

    def _view_of(self, node: ObjectNode) -> Shot:
        if asks_surroundings(self._inquiry.question) or not self._is_unqualified:
            return crop(node.best.shot, node.best.box, SURROUNDINGS_MARGIN_SHARE)
        return node.best.close_up

    def _instances(self) -> list[ObjectNode]:
        """The objects that are taken for the subject, the likeliest first."""
        instances: list[ObjectNode] = []
        for node in sorted(self._graph.nodes, key=self._relevance, reverse=True):
            is_new = all(_floor_distance(node, other) > SAME_OBJECT_DISTANCE_M for other in instances)
            if is_new and self._relevance(node) >= MIN_RELEVANCE_IF_PRESENT:
                instances.append(node)
        return instances

    def _needs_whole_walk(self) -> bool:
        return asks_count(self._inquiry.question) or self._asks_room()

    def _asks_room(self) -> bool:
        choices = self._inquiry.choices
        if choices:
            return 2 * sum(any(word in choice.casefold() for word in ROOM_WORDS) for choice in choices) > len(choices)
        return asks_place(self._inquiry.question)

    def _existence_choice(self, reply: str) -> str | None:
        """No single view shows that an object is absent, so the graph gives this answer, and not the model."""
        if not asks_existence(self._inquiry.question) or (reply == "yes" and not self._is_unqualified):
            return None
        return matching_choice(reply, self._inquiry.choices or [reply.capitalize()])

    def _count_choice(self, count: int) -> str | None:
        if not (asks_count(self._inquiry.question) and self._is_unqualified):
            return None
        return nearest_count(count, self._inquiry.choices or [str(count)])

    def _answer_from_room(self, exploration: Exploration, subject: ObjectNode) -> Answer:
        """The model sees the view that shows most of the furniture in the subject's room, and is told its names."""
        rooms = room_numbers(exploration.floor, self._graph.nodes)
        others = [node for node in rooms if rooms[node] == rooms.get(subject) and node.label != self._subject]
        landmarks = sorted(others, key=_bulk, reverse=True)[:MAX_LANDMARKS]
        views = [subject.best.shot, *(node.best.shot for node in landmarks)]
        view = max(views, key=lambda shot: sum(_shown_bulk(node, shot) for node in landmarks))
        known = f"The {self._subject} is in the room that the picture shows."
        if landmarks:
            known += f" That room also holds: {', '.join(dict.fromkeys(node.label for node in landmarks))}."
        self._inquiry.notes.append(known)
        answer = answer_from(self._inquiry, [view], known)
        return answer.citing(list(dict.fromkeys([subject.best.shot, view])), seen=True)


class RandomWalkStrategy(FrontierStrategy):
    """The baseline for frontier exploration: the same scoring, with random steps."""

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        return exploration.reachable(RANDOM_STEP_RADIUS_CELLS).random_step(exploration.random)


def _floor_distance(one: ObjectNode, other: ObjectNode) -> float:
    assert one.bounds and other.bounds
    return float(np.linalg.norm((one.bounds.centre - other.bounds.centre)[:2]))


def _bulk(node: ObjectNode) -> float:
    """Its width times its height, in m^2: depth shows only one side of it."""
    assert node.bounds
    return float(np.hypot(*node.bounds.size[:2]) * node.bounds.size[2])


def _shown_bulk(node: ObjectNode, shot: Shot) -> float:
    return _bulk(node) * node.sightings[shot].quality if shot in node.sightings else 0.0


FRONTIER = Reasoner(
    lambda inquiry: Exploration(inquiry).run(FrontierStrategy(inquiry)), explores=True, detects=True, stops_early=True
)
RANDOM_WALK = Reasoner(
    lambda inquiry: Exploration(inquiry).run(RandomWalkStrategy(inquiry)), explores=True, detects=True, stops_early=True
)
