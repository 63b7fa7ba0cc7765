"""A room made of planes, a scripted model, and a detector and a namer that know red things for crates."""

import json
from contextlib import closing, contextmanager

import numpy as np

from eqa_nodes.inquiry import Inquiry, Shot
from eqa_nodes.recognition import Recogniser
from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import after_reasoning, completion, serving
from vla_core.sites import SITE_CAMERA, Pose2D
from vla_perception.naming.frame_detector import Detection

ROOM, CRATE = np.array([(0, 0, 0), (7, 5, 2.6)]), np.array([(5.5, 3.5, 0), (6.1, 4.1, 0.6)])


class Room:
    """With a red crate in its far corner. It starts with its back to that."""

    area = 35.0

    def __init__(self, camera=SITE_CAMERA):
        self.stand, self.looks, self.camera = Pose2D(1.5, 1.5, np.pi), 0, camera

    def look(self, goal):
        self.stand, self.looks = goal or self.stand, self.looks + 1
        pose = self.camera.pose_at(self.stand)
        inverse = (1 / (self.camera.rays[::4, ::4] @ pose.rotation.T + 1e-12))[..., None, :]
        walls, faces = ((box - pose.position) * inverse for box in (ROOM, CRATE))
        enters, leaves = faces.min(axis=-2).max(axis=-1), faces.max(axis=-2).min(axis=-1)
        hit = (enters < leaves) & (enters > 0)
        depth = np.where(hit, enters, walls.max(axis=-2).min(axis=-1)).astype(np.float32)
        rgb = np.where(hit[..., None], (220, 0, 0), 128).astype(np.uint8)
        enlarged = (each.repeat(4, 0).repeat(4, 1) for each in (rgb, depth))
        return Shot(f"step {self.looks}", *enlarged, self.stand, self.camera)


class RedDetector:
    def find(self, rgb, phrases, canceled):
        rows, columns = np.nonzero(rgb[..., 0] > 200)
        if len(rows) < 400:
            return []
        return [Detection("crate", 0.8, np.array([columns.min(), rows.min(), columns.max(), rows.max()], float))]


class RedNamer:
    """A picture's embedding tells how red it is. "crate" fits red, and every other phrase fits the rest."""

    model = "red"

    def __init__(self):
        self.pictures = 0

    def embed_pictures(self, pictures):
        self.pictures += len(pictures)
        shares = np.array([(picture[..., 0] > 200).mean() for picture in pictures])
        angles = np.minimum(shares * 5, 1) * np.pi / 2
        return np.stack([np.sin(angles), np.cos(angles)], axis=1)

    def embed_phrases(self, phrases):
        return np.array([(10.0, 0.0) if "crate" in phrase else (0.0, 10.0) for phrase in phrases])

    def close(self):
        pass


def likely(**chances):
    tokens = [{"token": token, "logprob": np.log(chance)} for token, chance in chances.items()]
    return completion("", logprobs={"content": [{"top_logprobs": tokens}]})


def text_of(body):
    return "\n".join(part.get("text", "<picture>") for part in body["messages"][-1]["content"])


@contextmanager
def inquiry(answer, question="What color is the crate?", choices=(), reasoning_tokens=0, **more):
    """`answer` takes a request's text, or is a list of the JSON replies, after which it says red."""

    def reply(body):
        if callable(answer):
            return answer(text_of(body))
        return json.dumps(answer.pop(0)) if "response_format" in body else "red"

    endpoint = after_reasoning(reply, reasoning_tokens) if reasoning_tokens else reply
    with serving(endpoint) as url, closing(ModelClient(ModelSettings(name="scripted", base_url=url))) as model:
        recogniser = Recogniser(RedNamer())
        yield Inquiry(question, choices, model, Cancellation(), RedDetector, recogniser=lambda: recogniser, **more)
