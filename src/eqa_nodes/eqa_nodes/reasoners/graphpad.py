"""GraphPad: the model extends and annotates the scene graph of a memory, until that can answer the question."""

from collections.abc import Collection
from math import ceil

from eqa_nodes.graph_text import graph_text
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from, ask_json, ask_text, numbered_frames, question_with_choices, tool_list
from eqa_nodes.reasoners.memory_baselines import memory_frames
from eqa_nodes.scene_graph import SceneGraph
from vla_core.answering.question_parsing import mentioned_objects
from vla_core.models.replies import choice, text

MAX_KEYFRAMES = 5
MAX_GRAPH_EDITS = 20
MAX_ANALYSED_OBJECTS = 3  # in one edit
GRAPH_TOOLS = {
    "find_objects": "adds what `query` names, where `frame` shows it",
    "analyze_objects": "asks `query` about the things known in `frame`, and keeps the replies as notes",
    "analyze_frame": "does both",
    "answer": "ends the editing",
}

GraphEdit = tuple[str, str, str]  # tool, frame, query


def _answer(inquiry: Inquiry) -> Answer:
    shots = memory_frames(inquiry, inquiry.max_frames)
    shots_by_name = {shot.name: shot for shot in shots}
    keyframes = shots[:: ceil(len(shots) / MAX_KEYFRAMES)]
    graph = SceneGraph(inquiry, mentioned_objects(inquiry.question))
    for shot in keyframes:
        graph.add(shot)

    edits: list[GraphEdit] = []
    while len(edits) < MAX_GRAPH_EDITS:
        edit = _ask_for_edit(inquiry, graph, keyframes, shots_by_name, edits)
        tool, frame, query = edit
        if tool == "answer" or edit in edits:
            break
        edits.append(edit)
        inquiry.notes.append(f"{tool}({frame}, {query!r})")
        if tool in ("find_objects", "analyze_frame"):
            _find_objects(graph, shots_by_name[frame], query)
        if tool in ("analyze_objects", "analyze_frame"):
            _analyse_objects(inquiry, graph, shots_by_name[frame], query)

    known = graph_text(graph)
    inquiry.notes.append(known)
    shown = {*keyframes, *(shots_by_name[frame] for _, frame, _ in edits[-MAX_KEYFRAMES:])}
    return answer_from(inquiry, [shot for shot in shots if shot in shown], known)


def _ask_for_edit(
    inquiry: Inquiry, graph: SceneGraph, keyframes: list[Shot], frame_names: Collection[str], edits: list[GraphEdit]
) -> GraphEdit:
    history = "".join(f"\n{edit}" for edit in edits) or " none"
    prompt = (
        f"You must find out: {question_with_choices(inquiry)}\n"
        f"The pictures are {', '.join(shot.name for shot in keyframes)}, of the frames {', '.join(frame_names)}.\n"
        f"Your scene graph:\n{graph_text(graph)}\n"
        f"Tools:{tool_list(GRAPH_TOOLS)}\n"
        f"Your calls so far:{history}\n"
        "Call one tool."
    )
    parts = [*numbered_frames(keyframes), prompt]
    call = ask_json(inquiry, parts, tool=choice(*GRAPH_TOOLS), frame=choice(*frame_names), query=text(80))
    return call["tool"], call["frame"], call["query"]


def _find_objects(graph: SceneGraph, shot: Shot, query: str) -> None:
    graph.sought += [phrase for phrase in mentioned_objects(query) if phrase not in graph.sought]
    graph.add(shot)


def _analyse_objects(inquiry: Inquiry, graph: SceneGraph, shot: Shot, query: str) -> None:
    """The objects that the query mentions go first."""
    sought = mentioned_objects(query)
    visible = [node for node in graph.nodes if shot in node.sightings]
    visible.sort(key=lambda node: node.label not in sought)
    for node in visible[:MAX_ANALYSED_OBJECTS]:
        close_up = node.sightings[shot].close_up
        reply = ask_text(inquiry, [close_up.jpeg, f"About this {node.label}: {query}\nAnswer briefly."])
        node.notes.append(f"note from {shot.name}: {' '.join(reply.split())}")


GRAPHPAD = Reasoner(_answer, detects=True)
