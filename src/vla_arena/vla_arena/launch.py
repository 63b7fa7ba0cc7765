"""How a graph starts an agent of the SDK as its skill."""

from pathlib import Path
from runpy import run_path

from vla_arena import Agent, ColorSeek, Stacker
from vla_arena_core.rules import INSTRUCTION
from vla_core.digests import file_digest, named_digests, script_inputs
from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language.grammar import normalise
from vla_core.mission import RULES
from vla_core.status import Refused

BUILT_IN = {"stacker": Stacker, "colorseek": ColorSeek}
SCHEME = "agent://"
NODE = NodeSpec("vla_arena", "agent", "vla_arena.node")


def agent(request: PolicyRequest) -> Policy:
    name = request.name
    if request.robot != "vsarena":
        raise Refused(f"{name} plays VSArena, and cannot move the robot '{request.robot}'.")
    if name in BUILT_IN:
        return Policy(
            NODE.configured(agent=name), "vision", RULES, serves=_is_the_task, require=_require_the_task, learned=False
        )
    file, kind = _place(name)
    return Policy(
        NODE.configured(agent=f"{SCHEME}{file}:{kind}"),
        "vision",
        f"the agent {file}:{kind}",
        settings={"fingerprint": file_digest(file)},
        contents=named_digests("agent's neighbour", (each for each in script_inputs(file) if each != file)),
        learned=False,
    )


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
