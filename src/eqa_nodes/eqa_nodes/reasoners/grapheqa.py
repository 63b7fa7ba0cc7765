"""GraphEQA: the model reads a growing scene graph and the two best views, and picks a frontier or a thing to go to."""

from math import dist

from eqa_nodes.detection import everything_in, relevance_of, subject_in
from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Answer, Reasoner
from eqa_nodes.prompts import answer_from, decide, numbered
from eqa_nodes.scene_graph import SceneGraph
from vla_core.models.replies import choice, text
from vla_core.sites import Pose2D

MAX_STEPS, FRAMES = 20, 2
VIEWING = 1.3  # m from a thing


class GraphGuide:
    def __init__(self) -> None:
        self._graph, self._visited = SceneGraph(), set[str]()
        self._goal: Pose2D | None = None

    def consider(self, exploration: Exploration) -> Answer | None:
        inquiry, step = exploration.inquiry, exploration.now
        self._graph.add(step.shot, everything_in(inquiry, step.shot))
        step.relevance = relevance_of(subject_in(inquiry, step.shot))
        frontiers = {f"frontier {number}": each for number, each in enumerate(exploration.viewpoints(), start=1)}
        things = {
            each.name: each.bounds for each in self._graph.listed() if each.bounds and each.name not in self._visited
        }
        if len(exploration.steps) >= MAX_STEPS or not (frontiers or things):
            return self.conclude(exploration)
        open_ends = "".join(
            f"\n{name}: {each.distance:.0f} m away, {each.gain:.0f} m2 unseen" for name, each in frontiers.items()
        )
        parts = [
            *numbered([each.shot for each in exploration.most_relevant(FRAMES)]),
            f"You are a robot in a home, and must find out: {inquiry.question} {' / '.join(inquiry.choices)}\n"
            f"What you have found:\n{self._graph.text(exploration.floor)}{open_ends}\n"
            "Give your reason, whether you can be certain already, and if not, which frontier or thing to go to.",
        ]
        decision = decide(
            inquiry, parts, reason=text(120), certain=choice("no", "yes"), go_to=choice(*frontiers, *things)
        )
        if decision["certain"] == "yes":
            return self.conclude(exploration)
        inquiry.notes.append(f"{decision['reason']} To {(name := decision['go_to'])}.")
        if name in frontiers:
            self._goal = frontiers[name].step
        else:
            self._goal = goal = exploration.surroundings(150).facing(centre := things[name].centre[:2], VIEWING)
            if dist(centre, goal[:2]) < 1.5 * VIEWING:
                self._visited.add(name)
        return None

    def next_stand(self, exploration: Exploration) -> Pose2D | None:
        return self._goal

    def conclude(self, exploration: Exploration) -> Answer:
        exploration.inquiry.notes.append(known := self._graph.text(exploration.floor))
        return answer_from(exploration.inquiry, [each.shot for each in exploration.most_relevant(FRAMES)], known)


GRAPHEQA = Reasoner(lambda inquiry: Exploration(inquiry).run(GraphGuide()), explores=True, detects=True)
