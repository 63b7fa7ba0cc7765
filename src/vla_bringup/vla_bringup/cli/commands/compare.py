"""`vla compare`: a paired comparison of two runs on the same episodes."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from vla_eval import compare as paired_comparison
from vla_eval.trials.blinding import compared_policies
from vla_runs.run_folder import Manifest, RunFolder

EXPECTED_TO_DIFFER = {"policy", "tasks", "episodes"}


def compare(arguments: Namespace) -> int:
    run_a = RunFolder(arguments.a)
    if arguments.b is None:
        return _compare_trials(run_a)
    run_b = RunFolder(arguments.b)
    manifest_a = run_a.manifest()
    manifest_b = run_b.manifest()
    result = paired_comparison.compare(run_a, run_b)
    print(f"A: {run_a.path} ({_name(manifest_a)})")
    print(f"B: {run_b.path} ({_name(manifest_b)})")
    if manifest_a and manifest_b:
        for difference in dict.fromkeys(_differences(manifest_a, manifest_b)):
            print(f"They also differ in {difference}")
    print_comparison(result)
    return 0


def _compare_trials(run: RunFolder) -> int:
    result = paired_comparison.compare_trials(run)
    for letter, policy in zip("AB", compared_policies(run.manifest()), strict=True):
        print(f"{letter}: {policy}")
    print_comparison(result)
    return 0


def print_comparison(result: paired_comparison.Comparison) -> None:
    _print_tasks(result)
    _print_overall(result)


def _name(manifest: Manifest | None) -> str:
    return (manifest and (manifest.label or manifest.settings.get("policy"))) or "unknown policy"


def _conditions(manifest: Manifest) -> dict[str, Any]:
    return manifest.settings | manifest.contents | manifest.versions | {"track": manifest.track}


def _differences(manifest_a: Manifest, manifest_b: Manifest) -> Iterator[str]:
    shared_suites = [suite for suite in manifest_a.by_suite if suite in manifest_b.by_suite]
    for suite in shared_suites or [""]:
        a = _conditions(manifest_a.of_suite(suite))
        b = _conditions(manifest_b.of_suite(suite))
        for name in sorted(a.keys() | b.keys()):
            if a.get(name) != b.get(name) and name not in EXPECTED_TO_DIFFER:
                yield f"{name}: {_shown(a.get(name))} against {_shown(b.get(name))}"


def _shown(condition: Any) -> str:
    return "(not set)" if condition is None else str(condition)


def _print_tasks(result: paired_comparison.Comparison) -> None:
    has_several_suites = len({suite for suite, _, _ in result.tasks}) > 1
    print("task pairs     A     B")
    for (suite, task, instruction), row in result.tasks.items():
        error_count = result.errors[suite, task, instruction]
        errors = f" ({error_count} more with an error)" if error_count else ""
        title = f"{suite}: {instruction}" if has_several_suites else instruction
        print(f"{task:4} {row.pairs:5} {row.both + row.only_a:5} {row.both + row.only_b:5}  {title}{errors}")


def _print_overall(result: paired_comparison.Comparison) -> None:
    total = result.overall
    print(
        f"Of {total.pairs} pairs: both succeeded in {total.both}, only A in {total.only_a}, only B in {total.only_b}."
    )
    print("B - A: {:+.1%} (95% interval {:+.1%} to {:+.1%}).".format(total.difference, *total.ci95))
    if result.errors:
        low = result.best_for_a.difference
        high = result.best_for_b.difference
        print(f"With the pairs that ended in error, B - A is between {low:+.1%} and {high:+.1%}.")
    if result.better:
        verdict = f"{result.better} is better"
    elif total.p_value < paired_comparison.SIGNIFICANCE:
        verdict = "the errors could account for that, so run them again"
    else:
        verdict = "these episodes do not show a difference"
    print(f"McNemar's exact test: p = {total.p_value:.2g}; {verdict}.")
    for reason, count in result.left_out.items():
        print(f"Left out: {count} that {reason}.")
