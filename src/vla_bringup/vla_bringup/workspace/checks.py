"""`vla test`: lint, types, import rules and `colcon test`."""

import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from vla_bringup.workspace.build import colcon
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.leaked_processes import TEST_RUN, end_survivors

PYTEST = ("--numprocesses=2", "--durations=8")


def run_checks(layout: WorkspaceLayout, environ: Mapping[str, str]) -> int:
    """Run every check, even after one fails. Returns the exit status."""
    tools = layout.prefix / "bin"
    with tempfile.TemporaryDirectory(prefix="vla-test-") as results:
        environ = {**environ, "COLCON_DEFAULTS_FILE": os.devnull, TEST_RUN: results}
        checks: dict[str, list[str | Path]] = {
            "ruff check": [tools / "ruff", "check"],
            "ruff format": [tools / "ruff", "format", "--check"],
            "mypy": [tools / "mypy"],
            "import-linter": [tools / "lint-imports", "--no-logo"],
            "colcon test": [
                *colcon(layout, "test"),
                *("--executor", "sequential", "--test-result-base", results, "--return-code-on-test-failure"),
                *("--event-handlers", "console_direct+", "status-", "desktop_notification-"),
                *("--pytest-args", *PYTEST),
            ],
        }
        failed = []
        for name, command in checks.items():
            print(f"\n== {name}", flush=True)
            if subprocess.call(command, cwd=layout.root, env=environ):
                failed.append(name)
        failed += [f"a process was left behind: {command}" for command in end_survivors(results)]
        outcomes = read_outcomes(Path(results))
    print()
    for test, outcome in outcomes:
        if outcome == "failed":
            print(f"FAILED {test}")
    for name in failed:
        print(f"FAILED {name}")
    counts = Counter(outcome for _, outcome in outcomes)
    # A failed check counts as a failure, so that the last line never reads as a pass when it is not one.
    failures = counts["failed"] + sum(name != "colcon test" or not counts["failed"] for name in failed)
    print(f"{counts['passed']} passed, {failures} failed, {counts['skipped']} skipped")
    return 1 if failures or not counts["passed"] else 0


def read_outcomes(results: Path) -> list[tuple[str, str]]:
    """Each test in the JUnit files under `results`, with "passed", "failed" or "skipped"."""
    outcomes = []
    for report in sorted(results.rglob("pytest.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            tags = {child.tag for child in case}
            outcome = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
            outcomes.append((f"{case.get('classname')}.{case.get('name')}", outcome))
    return outcomes
