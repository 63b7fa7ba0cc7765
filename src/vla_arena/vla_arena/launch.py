"""The policy plug-in that runs an SDK agent as a graph's skill."""

from pathlib import Path
from runpy import run_path

from vla_arena import Agent, ColorSeek, Stacker
from vla_arena_core.rules import INSTRUCTION
from vla_core.digests import file_digest, named_digests, script_inputs
from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language.grammar import normalise
from vla_core.mission import BUILT_IN_AUTHOR
from vla_core.status import Refused

BUILT_IN_AGENTS = {"stacker": Stacker, "colorseek": ColorSeek}
AGENT_SCHEME = "agent://"
AGENT_NODE = NodeSpec("vla_arena", "agent", "vla_arena.node")


def agent(request: PolicyRequest) -> Policy:
    name = request.name
    if request.robot != "vsarena":
        raise Refused(f"{name} plays VSArena, and cannot move the robot '{request.robot}'.")
    if name in BUILT_IN_AGENTS:
        return Policy(
            AGENT_NODE.configured(agent=name),
            "vision",
            BUILT_IN_AUTHOR,
            serves=_is_the_task,
            require=_require_the_task,
            learned=False,
        )
    file, class_name = _parse_agent_address(name)
    return Policy(
        AGENT_NODE.configured(agent=f"{AGENT_SCHEME}{file}:{class_name}"),
        "vision",
        f"the agent {file}:{class_name}",
        settings={"fingerprint": file_digest(file)},
        contents=named_digests("agent's neighbour", (path for path in script_inputs(file) if path != file)),
        learned=False,
    )


def make_agent(name: str) -> Agent:
    if name in BUILT_IN_AGENTS:
        return BUILT_IN_AGENTS[name]()
    file, class_name = _parse_agent_address(name)
    try:
        instance: Agent = run_path(str(file))[class_name]()
    except Exception as error:
        raise Refused(f"Cannot make a {class_name} from {file}: {error!r}") from None
    return instance


def _parse_agent_address(name: str) -> tuple[Path, str]:
    file, _, class_name = name.removeprefix(AGENT_SCHEME).rpartition(":")
    path = Path(file)
    if not (class_name.isidentifier() and path.expanduser().is_file()):
        raise Refused(f"'{name}' names no agent. Write {AGENT_SCHEME}FILE.py:CLASS, with a file that exists.")
    return path.expanduser().resolve(), class_name


def _is_the_task(instruction: str) -> bool:
    return normalise(instruction) == normalise(INSTRUCTION)


def _require_the_task(instruction: str) -> None:
    if not _is_the_task(instruction):
        raise Refused(f"This agent reads no language, and can only do: {INSTRUCTION}")
