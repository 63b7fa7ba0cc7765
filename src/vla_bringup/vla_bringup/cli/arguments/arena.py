"""The arguments of `arena` and its verbs."""

from argparse import ArgumentParser
from pathlib import Path

from vla_bringup.cli.arguments.shared import CLOCKS, Subcommands, add_command
from vla_bringup.cli.arguments.value_types import port, seed


def add_arena(commands: Subcommands) -> None:
    verbs = add_command(commands, "arena", handler="").add_subparsers(required=True, metavar="VERB")
    _add_serve_options(_add_verb(verbs, "serve", "run the harness and the studio"))
    key = _add_verb(verbs, "key", "register an agent and print its key, which takes the place of any earlier one")
    key.add_argument("name", metavar="AGENT")
    revoke = _add_verb(verbs, "revoke", "withdraw an agent's key")
    revoke.add_argument("name", metavar="AGENT")
    _add_verb(verbs, "board", "print the ratings")


def _add_verb(verbs: Subcommands, name: str, summary: str) -> ArgumentParser:
    verb = verbs.add_parser(name, help=summary, description=summary)
    verb.set_defaults(handler=f"arena:{name}", parser=verb)
    verb.add_argument("--db", type=Path, default="runs/arena.sqlite", help="default: runs/arena.sqlite")
    return verb


def _add_serve_options(serve: ArgumentParser) -> None:
    serve.add_argument("--host", default="127.0.0.1", help="any other needs a registered key (default: loopback)")
    serve.add_argument("--port", type=port, default=8787, metavar="N", help="0: any (default: 8787)")
    serve.add_argument("--clock", choices=CLOCKS, help="lockstep waits for each action (default: realtime)")
    serve.add_argument(
        "--layouts",
        choices=["public", "held_out", "random"],
        default="public",
        help="held_out plays a control episode first (default: public)",
    )
    serve.add_argument("--seed", type=seed, help="of the first match's layout (default: a secret one for each)")
