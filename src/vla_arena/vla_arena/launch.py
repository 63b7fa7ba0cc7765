"""How a graph starts an agent of the SDK as its skill."""

from hashlib import sha256
from pathlib import Path
from runpy import run_path

from vla_arena import Agent, ColorSeek, Stacker
from vla_arena_core.rules import INSTRUCTION
from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language import normalise
from vla_core.mission import RULES
from vla_core.status import Refused

BUILT_IN = {"stacker": Stacker, "colorseek": ColorSeek}
SCHEME = "agent://"


def agent(request: PolicyRequest) -> Policy:
    name, settings = request.name, {}
    if request.robot != "vsarena":
        raise Refused(f"{name} plays VSArena, and cannot move the robot '{request.robot}'.")
    request.require_no_model_options()
    if name not in BUILT_IN:
        file, kind = _place(name)
        name, settings = f"{SCHEME}{file}:{kind}", {"fingerprint": sha256(file.read_bytes()).hexdigest()[:16]}
    node = NodeSpec("vla_arena", "agent", "vla_arena.node", {"agent": name})
    if name not in BUILT_IN:
        return Policy(node, "vision", f"the agent {name.removeprefix(SCHEME)}", settings)
    return Policy(node, "vision", RULES, serves=_is_the_task, require=_require_the_task)


def make_agent(name: str) -> Agent:
    if name in BUILT_IN:
        return BUILT_IN[name]()
    file, kind = _place(name)
    try:
        made: Agent = run_path(str(file))[kind]()
    except Exception as error:
        raise Refused(f"Cannot make a {kind} from {file}: {error!r}") from None
    return made


def _place(name: str) -> tuple[Path, str]:
    file, _, kind = name.removeprefix(SCHEME).rpartition(":")
    if not (kind.isidentifier() and (path := Path(file).expanduser()).is_file()):
        raise Refused(f"'{name}' names no agent. Write {SCHEME}FILE.py:CLASS, with a file that exists.")
    return path.resolve(), kind


def _is_the_task(instruction: str) -> bool:
    return normalise(instruction) == normalise(INSTRUCTION)


def _require_the_task(instruction: str) -> None:
    if not _is_the_task(instruction):
        raise Refused(f"This agent reads no language, and can only do: {INSTRUCTION}")
