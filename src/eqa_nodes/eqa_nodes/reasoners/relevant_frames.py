"""Retrieval: the model answers from the few frames of a memory that an image-text model finds for the question."""

import numpy as np

from eqa_nodes.inquiry import Answer, Inquiry, Reasoner
from eqa_nodes.memory.frame_index import FrameIndex, index_of
from eqa_nodes.memory.keyframes import Keyframe
from eqa_nodes.prompts import answer_from
from eqa_nodes.reasoners.memory_baselines import memory_frames
from eqa_nodes.reasoners.mission_recall import recall_mission
from vla_core.answering.question_parsing import asks_ending, mentioned_objects

LOCAL_MODEL_FRAMES = 2  # more take longer on a CPU, and confuse a small model
ENDPOINT_FRAMES = 8


def _answer(inquiry: Inquiry) -> Answer:
    if inquiry.memory and (record := inquiry.memory.mission()):
        return recall_mission(inquiry, record)
    index = _index(inquiry)
    logits = index.logits(inquiry.recogniser(), mentioned_objects(inquiry.question))
    scores = logits[:, 0] + logits.mean(axis=1)
    if inquiry.memory and asks_ending(inquiry.question):  # objects may have moved since they were best seen
        scores[-1] = np.inf
    count = min(LOCAL_MODEL_FRAMES if inquiry.model.is_local else ENDPOINT_FRAMES, inquiry.max_frames)
    return answer_from(inquiry, [index.shot(each) for each in sorted(index.best_distinct(scores, count))])


def _index(inquiry: Inquiry) -> FrameIndex:
    if inquiry.memory:
        return index_of(inquiry.memory, inquiry.recogniser(), inquiry.canceled)
    keyframes = [Keyframe(shot.name, shot.jpeg) for shot in memory_frames(inquiry, inquiry.max_frames)]
    return FrameIndex.build(keyframes, inquiry.recogniser(), inquiry.canceled)


RELEVANT_FRAMES = Reasoner(_answer, detects=True, reads_records=True)
