"""`vla arena`: a VSArena-compatible harness, its agents' keys and its leaderboard."""

import os
from argparse import Namespace

from vla_arena.board import Board
from vla_arena.harness.app import INGEST_SECRET_VARIABLE, harness_server
from vla_arena.harness.match_server import MatchServer
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_console import PAGES
from vla_core.status import Refused


def serve(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "--layouts public", {OptionCondition.SEEDED: arguments.layouts != "public"})
    board = Board.open(arguments.db)
    match_server = MatchServer(board, arguments.layouts, arguments.clock == "lockstep", arguments.seed)
    secret = os.environ.get(INGEST_SECRET_VARIABLE, "").strip()
    harness, listener = harness_server(match_server, PAGES, secret, arguments.host, arguments.port)
    address = f"{arguments.host}:{listener.getsockname()[1]}"
    keys = "registered keys only" if board.has_keys() else "any key will do"
    print(f"Agents: ws://{address} ({keys})\nStudio: http://{address}\nBoard: {board.path}", flush=True)
    harness.run([listener])
    return 0


def key(arguments: Namespace) -> int:
    try:
        print(Board.open(arguments.db).issue_key(arguments.name))
    except ValueError as problem:
        raise Refused(f"{str(problem).capitalize()}.") from None
    return 0


def revoke(arguments: Namespace) -> int:
    _open_existing_board(arguments).revoke(arguments.name)
    return 0


def board(arguments: Namespace) -> int:
    print("rating towers matches  agent")
    for row in _open_existing_board(arguments).standings():
        print("{rating:6} {towers:6} {matches:7}  {agent}".format(**row))
    return 0


def _open_existing_board(arguments: Namespace) -> Board:
    if not arguments.db.exists():
        raise Refused(f"There is no board at {arguments.db}. Name yours with --db.")
    return Board.open(arguments.db)
