"""`vla console`: the browser console, on a graph of its own or attached to a running one."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from vla_bringup.cli.attach_mode import attached_node
from vla_bringup.cli.console_server import DEFAULT_RUNS_FOLDER, serve_console, with_speed_limit
from vla_bringup.cli.graph_settings import describe_robot, resolve_and_warn, robot_settings
from vla_bringup.cli.stop_signals import SIGNAL_POLL_S, catch_interrupts
from vla_console.console import Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.status import Ended
from vla_eval.outcomes import read_record
from vla_eval.scoring import read_run_so_far, write_results
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.private_graph import private_graph
from vla_runs.run_folder import RunFolder


def console(arguments: Namespace) -> int:
    if arguments.attach is None:
        _serve_own_graph(arguments)
    else:
        _serve_running_graph(arguments)
    return 0


def _serve_own_graph(arguments: Namespace) -> None:
    builder = resolve_and_warn(robot_settings(arguments))
    interrupted = catch_interrupts()
    run = builder.run
    title = describe_robot(builder)
    runs = RunBrowser(arguments.runs or DEFAULT_RUNS_FOLDER, run.path)
    web_console = Console(runs, Permissions.ALL, title=title, real=builder.may_move_real_arm, run=run.path.name)
    is_new = not run.path.exists()
    with ExitStack() as stack:
        stack.enter_context(serve_console(web_console, arguments.port))
        stack.enter_context(run.locked())
        run.start_or_resume(builder.live_manifest())
        after_mission = stack.enter_context(background_scoring(run, web_console))
        description = with_speed_limit(builder.live_graph(), speed=1.0)
        graph = stack.enter_context(private_graph(description, run.path / "logs"))
        stack.enter_context(web_console.showing(graph.node, after_mission))
        print(f"Serving {title}. Missions are recorded in {run.path}. Ctrl-C stops it.", flush=True)
        while not interrupted.wait(SIGNAL_POLL_S):
            graph.supervisor.check()
    if is_new and not any(run.path.glob("bags/*")):  # no goal came, and no node failed
        shutil.rmtree(run.path)


def _serve_running_graph(arguments: Namespace) -> None:
    interrupted = catch_interrupts()
    title = f"the graph in ROS domain {user_domain()}"
    if arguments.attach:
        title += f", under {arguments.attach}"
    web_console = Console(RunBrowser(arguments.runs or DEFAULT_RUNS_FOLDER), Permissions.ALL, title=title)
    with (
        attached_node(arguments, "console") as node,
        serve_console(web_console, arguments.port),
        web_console.showing(node),
    ):
        print(f"Serving {title}. Ctrl-C cancels a mission that was sent from here, and leaves the graph.", flush=True)
        while not interrupted.wait(SIGNAL_POLL_S):
            pass


@contextmanager
def background_scoring(run: RunFolder, web_console: Console) -> Iterator[Callable[[], None]]:
    """Yields a callback for the end of each mission, which scores the run in a thread. Exit scores it once more."""
    records = {record.id: record for record in read_run_so_far(run)}

    def score(bags: list[Path]) -> None:
        try:
            for bag in bags:
                # A bag that read as an error may have been closed since.
                if bag.name not in records or records[bag.name].outcome == "error":
                    records[bag.name] = read_record(run, bag.name)
            if records:
                write_results(run, list(records.values()))
                web_console.state_cache.post(scored=len(records))
        except (Ended, OSError) as problem:
            print(f"The run could not be scored: {problem}", file=sys.stderr)

    def after_mission() -> None:
        pool.submit(score, list(run.path.glob("bags/*/")))

    with ThreadPoolExecutor(1) as pool:
        try:
            yield after_mission
        finally:
            after_mission()
