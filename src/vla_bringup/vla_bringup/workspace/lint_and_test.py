"""`vla test`: lint, types, import rules and `colcon test`."""

import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from vla_bringup.workspace.colcon_build import colcon
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.leaked_processes import TEST_RUN_VARIABLE, kill_leaked_processes

PYTEST_ARGUMENTS = ("--numprocesses=2", "--durations=8")


def run_checks(layout: WorkspaceLayout, environ: Mapping[str, str]) -> int:
    """Run every check, even after one fails. Returns the exit status."""
    with tempfile.TemporaryDirectory(prefix="vla-test-") as results:
        environ = {**environ, "COLCON_DEFAULTS_FILE": os.devnull, TEST_RUN_VARIABLE: results}
        failed_checks = []
        for name, command in _commands(layout, results).items():
            print(f"\n== {name}", flush=True)
            if subprocess.call(command, cwd=layout.root, env=environ):
                failed_checks.append(name)
        failed_checks += [f"a process was left behind: {command}" for command in kill_leaked_processes(results)]
        outcomes = read_outcomes(Path(results))
    return _print_summary(outcomes, failed_checks)


def read_outcomes(results: Path) -> list[tuple[str, str]]:
    """Each test in the JUnit files under `results`, with "passed", "failed" or "skipped"."""
    return [
        (f"{case.get('classname')}.{case.get('name')}", _outcome(case))
        for report in sorted(results.rglob("pytest.xml"))
        for case in ElementTree.parse(report).iter("testcase")
    ]


def _commands(layout: WorkspaceLayout, results: str) -> dict[str, list[str | Path]]:
    programs = layout.prefix / "bin"
    return {
        "ruff check": [programs / "ruff", "check"],
        "ruff format": [programs / "ruff", "format", "--check"],
        "mypy": [programs / "mypy"],
        "import-linter": [programs / "lint-imports", "--no-logo"],
        "colcon test": [
            *colcon(layout, "test"),
            *("--executor", "sequential", "--test-result-base", results, "--return-code-on-test-failure"),
            *("--event-handlers", "console_direct+", "status-", "desktop_notification-"),
            *("--pytest-args", *PYTEST_ARGUMENTS),
        ],
    }


def _outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def _print_summary(outcomes: list[tuple[str, str]], failed_checks: list[str]) -> int:
    """Returns the exit status."""
    failed_tests = [test for test, outcome in outcomes if outcome == "failed"]
    print()
    for name in (*failed_tests, *failed_checks):
        print(f"FAILED {name}")
    # A failed check counts as a failure, so that the last line never reads as a pass when it is not one.
    failures = len(failed_tests) + len(failed_checks)
    if failed_tests and "colcon test" in failed_checks:
        failures -= 1  # its failed tests are counted already
    counts = Counter(outcome for _, outcome in outcomes)
    print(f"{counts['passed']} passed, {failures} failed, {counts['skipped']} skipped")
    return 1 if failures or not counts["passed"] else 0
