"""GraphPad: the model mends and annotates a scene graph of a memory, until that can answer the question."""

from eqa_nodes.detection import crop, everything_in
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from, decide, numbered, say
from eqa_nodes.question_parsing import things_in
from eqa_nodes.reasoners.memory_baselines import recalled
from eqa_nodes.scene_graph import SceneGraph
from vla_core.models.replies import choice, text

KEYFRAMES, MAX_CALLS, MAX_ANALYSED = 5, 20, 3
TOOLS = {
    "find_objects": "adds what `query` names, where `frame` shows it",
    "analyze_objects": "asks `query` about the things known in `frame`, and keeps the replies as notes",
    "analyze_frame": "does both",
    "answer": "ends the editing",
}


def _answer(inquiry: Inquiry) -> Answer:
    shots, graph = recalled(inquiry, inquiry.max_frames), SceneGraph()
    keyframes, by_name = shots[:: -(-len(shots) // KEYFRAMES)], {shot.name: shot for shot in shots}
    for shot in keyframes:
        graph.add(shot, everything_in(inquiry, shot))
    made: dict[tuple[str, ...], Shot] = {}
    tools = "".join(f"\n- {name} {does}" for name, does in TOOLS.items())
    while len(made) < MAX_CALLS:
        done = "".join(f"\n{call}" for call in made) or " none"
        prompt = (
            f"You must find out: {inquiry.question} {' / '.join(inquiry.choices)}\n"
            f"The pictures are {', '.join(shot.name for shot in keyframes)}, of the frames {', '.join(by_name)}.\n"
            f"Your scene graph:\n{graph.text()}\nTools:{tools}\nYour calls so far:{done}\nCall one tool."
        )
        call = decide(
            inquiry, [*numbered(keyframes), prompt], tool=choice(*TOOLS), frame=choice(*by_name), query=text(80)
        )
        if call["tool"] == "answer" or (key := tuple(call.values())) in made:
            break
        made[key] = shot = by_name[call["frame"]]
        inquiry.notes.append("{tool}({frame}, {query!r})".format(**call))
        _edit(inquiry, graph, call["tool"], shot, call["query"])
    inquiry.notes.append(known := graph.text())
    shown = {*keyframes, *list(made.values())[-KEYFRAMES:]}
    return answer_from(inquiry, [shot for shot in shots if shot in shown], known)


def _edit(inquiry: Inquiry, graph: SceneGraph, tool: str, shot: Shot, query: str) -> None:
    sought = things_in(query)
    if tool != "analyze_objects":
        known = {thing.label for thing in graph.things if shot in thing.boxes}
        graph.add(shot, [found for found in everything_in(inquiry, shot, sought) if found.label not in known])
    if tool != "find_objects":
        there = sorted((each for each in graph.things if shot in each.boxes), key=lambda each: each.label not in sought)
        for thing in there[:MAX_ANALYSED]:
            reply = say(
                inquiry, [crop(shot, thing.boxes[shot]).jpeg, f"About this {thing.label}: {query}\nAnswer briefly."]
            )
            thing.notes.append(f"note from {shot.name}: {' '.join(reply.split())}")


GRAPHPAD = Reasoner(_answer, detects=True)
