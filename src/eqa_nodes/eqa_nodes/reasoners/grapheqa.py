"""GraphEQA: the model reads a growing scene graph and the best views, and picks a frontier or an object to go to."""

from math import dist

from scipy.special import expit

from eqa_nodes.exploration import Exploration
from eqa_nodes.frontier_marks import marked_view
from eqa_nodes.graph_text import graph_text, listed_nodes
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.mapping.rooms import room_numbers
from eqa_nodes.prompts import answer_from, ask_json, question_with_choices
from eqa_nodes.scene_graph import ObjectNode, SceneGraph
from vla_core.answering.question_parsing import mentioned_objects
from vla_core.models.replies import choice, text
from vla_core.sites import Pose2D

MAX_PLANNING_STEPS = 20
VISUAL_MEMORY_FRAMES = 2
VIEWING_DISTANCE_M = 1.3
VISITED_DISTANCE_M = 1.5 * VIEWING_DISTANCE_M  # an object that was approached so closely is not offered again
APPROACH_SEARCH_CELLS = 150


class GraphEqaStrategy:
    """Adds each view to a scene graph, and lets the model answer or choose where to go."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._graph = SceneGraph(inquiry, mentioned_objects(inquiry.question))
        self._visited: set[ObjectNode] = set()
        self._goal: Pose2D | None = None

    def assess(self, exploration: Exploration) -> Answer | None:
        inquiry = exploration.inquiry
        step = exploration.current
        margins = [self._graph.margin(node, self._graph.sought[0]) for node in self._graph.add(step.shot)]
        step.relevance = float(expit(max(margins))) if margins else 0.0
        view = marked_view(exploration)
        frontiers = {f"frontier {letter}": viewpoint for letter, viewpoint in view.frontiers.items()}
        objects = {node.name: node for node in listed_nodes(self._graph) if node not in self._visited}
        if len(exploration.steps) >= exploration.budget or not (frontiers or objects):
            return self.conclude(exploration)

        earlier = [shot for shot in _visual_memory(exploration) if shot is not step.shot]
        prompt = (
            f"You are a robot in a home, and must find out: {question_with_choices(inquiry)}\n"
            f"What you have found:\n{self._text(exploration)}\n"
            "Give your reason, whether you can be certain already, and if not, which frontier or thing to go to."
        )
        parts = [*(part for shot in earlier for part in (f"Earlier, {shot.name}:", shot.jpeg)), *view.parts, prompt]
        decision = ask_json(
            inquiry, parts, reason=text(120), certain=choice("no", "yes"), go_to=choice(*frontiers, *objects)
        )
        if decision["certain"] == "yes":
            step.relevance = 1.0  # this view may be what made it certain
            return self.conclude(exploration)
        target = decision["go_to"]
        inquiry.notes.append(f"{decision['reason']} To {target}.")
        if target in frontiers:
            self._goal = frontiers[target].first_step
        else:
            self._goal = self._approach(exploration, objects[target])
        return None

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        return self._goal

    def conclude(self, exploration: Exploration) -> Answer:
        known = self._text(exploration)
        exploration.inquiry.notes.append(known)
        return answer_from(exploration.inquiry, _visual_memory(exploration), known)

    def _text(self, exploration: Exploration) -> str:
        return graph_text(self._graph, room_numbers(exploration.floor, listed_nodes(self._graph)))

    def _approach(self, exploration: Exploration, node: ObjectNode) -> Pose2D:
        assert node.bounds
        centre = node.bounds.centre[:2]
        goal = exploration.reachable(APPROACH_SEARCH_CELLS).approach_step(centre, VIEWING_DISTANCE_M)
        if dist(centre, goal[:2]) < VISITED_DISTANCE_M:
            self._visited.add(node)
        return goal


def _visual_memory(exploration: Exploration) -> list[Shot]:
    return [step.shot for step in exploration.most_relevant(VISUAL_MEMORY_FRAMES)]


def _answer(inquiry: Inquiry) -> Answer:
    exploration = Exploration(inquiry)
    exploration.budget = min(exploration.budget, MAX_PLANNING_STEPS)
    return exploration.run(GraphEqaStrategy(inquiry))


GRAPHEQA = Reasoner(_answer, explores=True, detects=True)
