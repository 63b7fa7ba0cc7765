"""A capable model's replies for a stand-in endpoint. Each is worked out from its request alone: no id is known here."""

import json
import re
from dataclasses import dataclass, field

OBJECT_LINE = re.compile(
    r"^- (?P<id>\S+): (?P<label>[^;]+); (?:colour (?P<colours>[^;]+); )?.*position (?P<position>\[.*?\])", re.MULTILINE
)


@dataclass(frozen=True)
class ListedObject:
    id: str
    label: str
    colours: str
    position: list[float]


class Request:
    def __init__(self, body):
        self.system, user, *_ = (message["content"] for message in body["messages"])
        self.text = "\n".join(part["text"] for part in user if part["type"] == "text")
        self.pictures = [part["image_url"]["url"] for part in user if part["type"] == "image_url"]
        self.objects = [
            ListedObject(line["id"], line["label"], line["colours"] or "", json.loads(line["position"]))
            for line in OBJECT_LINE.finditer(self.text)
        ]

    def line(self, start):
        """The rest of the first line that begins so."""
        found = re.search(rf"^{re.escape(start)}(.*)", self.text, re.MULTILINE)
        return found[1] if found else ""

    def find(self, noun, colour=""):
        """The objects of that kind, from left to right."""
        fitting = (item for item in self.objects if item.label.endswith(noun) and colour in item.colours)
        return sorted(fitting, key=lambda item: item.position[1])

    def ids(self, noun, colour=""):
        return [item.id for item in self.find(noun, colour)]


@dataclass
class ScriptedModel:
    """`plan` and `program` map a `Request` to a reply. As the verifier it has no eyes, and goes by what it is told."""

    plan: object = None
    program: object = None
    requests: list[Request] = field(default_factory=list)

    def __call__(self, body):
        request = Request(body)
        self.requests.append(request)
        if '"verdict"' in request.text:
            return {"reason": "So the request says.", "verdict": "completed" if _seems_done(request) else "failed"}
        return self.plan(request) if request.line("Goal: ") else self.program(request)

    @property
    def pictures_sent(self):
        return sum(len(request.pictures) for request in self.requests)


def step(action, objects, **fields):
    return {"rationale": "The goal asks for it.", "action": action, "objects": objects, **fields}


def _seems_done(request):
    if "nothing has changed" in request.text:
        return False
    if "Hand me" in request.text:  # the pictures show only that the object is gone
        return "A person confirmed" in request.text
    moved = re.findall(r"(\S+) \(", request.line("To be moved: "))
    return all(name in request.line("The skill reports") for name in moved)
