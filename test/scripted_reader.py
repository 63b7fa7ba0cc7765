"""A scripted endpoint in the place of the reader's model."""

import json

LOOSE = "dispose of the can"


class ScriptedReader:
    """Reads every request as throwing away the first thing that it names."""

    def __init__(self, sure):
        self.sure = sure
        self.requests = 0

    def __call__(self, request):
        self.requests += 1
        lines = request["messages"][1]["content"][0]["text"].splitlines()
        names = next(json.loads(line.partition(": ")[2]) for line in lines if line.startswith("Names from"))
        thing = {"name": names[0], "relation": "", "landmarks": []}
        step = {"action": "throw away", "things": [thing], "relation": "", "places": []}
        return {"kind": "steps", "steps": [step], "sure": self.sure}
