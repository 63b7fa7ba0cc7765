"""GraphEQA: the model reads a growing scene graph and the best views, and picks a frontier or an object to go to."""

from math import dist

from eqa_nodes.detection import detect_objects, detect_subject, relevance_of
from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Answer, Reasoner, Shot
from eqa_nodes.mapping.viewpoints import Viewpoint
from eqa_nodes.prompts import answer_from, ask_json, numbered_frames, question_with_choices
from eqa_nodes.scene_graph import SceneGraph
from vla_core.geometry import Bounds
from vla_core.models.replies import choice, text
from vla_core.sites import Pose2D

MAX_PLANNING_STEPS = 20
VISUAL_MEMORY_FRAMES = 2
VIEWING_DISTANCE_M = 1.3
VISITED_DISTANCE_M = 1.5 * VIEWING_DISTANCE_M  # an object that was approached so closely is not offered again
APPROACH_SEARCH_CELLS = 150


class GraphEqaStrategy:
    """Adds each view to a scene graph, and lets the model answer or choose where to go."""

    def __init__(self) -> None:
        self._graph = SceneGraph()
        self._visited: set[str] = set()
        self._goal: Pose2D | None = None

    def assess(self, exploration: Exploration) -> Answer | None:
        inquiry = exploration.inquiry
        step = exploration.current
        self._graph.add(step.shot, detect_objects(inquiry, step.shot))
        step.relevance = relevance_of(detect_subject(inquiry, step.shot))
        frontiers = {f"frontier {number}": each for number, each in enumerate(exploration.viewpoints(), start=1)}
        objects = self._unvisited_objects()
        if len(exploration.steps) >= MAX_PLANNING_STEPS or not (frontiers or objects):
            return self.conclude(exploration)

        parts = [*numbered_frames(_visual_memory(exploration)), self._prompt(exploration, frontiers)]
        decision = ask_json(
            inquiry, parts, reason=text(120), certain=choice("no", "yes"), go_to=choice(*frontiers, *objects)
        )
        if decision["certain"] == "yes":
            return self.conclude(exploration)
        target = decision["go_to"]
        inquiry.notes.append(f"{decision['reason']} To {target}.")
        if target in frontiers:
            self._goal = frontiers[target].first_step
        else:
            self._goal = self._approach(exploration, target, objects[target])
        return None

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        return self._goal

    def conclude(self, exploration: Exploration) -> Answer:
        graph_text = self._graph.text(exploration.floor)
        exploration.inquiry.notes.append(graph_text)
        return answer_from(exploration.inquiry, _visual_memory(exploration), graph_text)

    def _unvisited_objects(self) -> dict[str, Bounds]:
        nodes = self._graph.listed_nodes()
        return {node.name: node.bounds for node in nodes if node.bounds and node.name not in self._visited}

    def _prompt(self, exploration: Exploration, frontiers: dict[str, Viewpoint]) -> str:
        frontier_lines = "".join(
            f"\n{name}: {viewpoint.path_length_m:.0f} m away, {viewpoint.gain_m2:.0f} m2 unseen"
            for name, viewpoint in frontiers.items()
        )
        return (
            f"You are a robot in a home, and must find out: {question_with_choices(exploration.inquiry)}\n"
            f"What you have found:\n{self._graph.text(exploration.floor)}{frontier_lines}\n"
            "Give your reason, whether you can be certain already, and if not, which frontier or thing to go to."
        )

    def _approach(self, exploration: Exploration, name: str, bounds: Bounds) -> Pose2D:
        centre = bounds.centre[:2]
        goal = exploration.reachable(APPROACH_SEARCH_CELLS).approach_step(centre, VIEWING_DISTANCE_M)
        if dist(centre, goal[:2]) < VISITED_DISTANCE_M:
            self._visited.add(name)
        return goal


def _visual_memory(exploration: Exploration) -> list[Shot]:
    return [step.shot for step in exploration.most_relevant(VISUAL_MEMORY_FRAMES)]


GRAPHEQA = Reasoner(lambda inquiry: Exploration(inquiry).run(GraphEqaStrategy()), explores=True, detects=True)
