"""`vla compare`: a paired comparison of two runs on the same episodes."""

from argparse import Namespace
from typing import Any

from vla_eval import compare as paired_comparison
from vla_runs.run_folder import Manifest, RunFolder

EXPECTED_TO_DIFFER = {"policy", "tasks", "episodes"}


def compare(arguments: Namespace) -> int:
    run_a = RunFolder(arguments.a)
    run_b = RunFolder(arguments.b)
    conditions_a = _conditions(run_a.manifest())
    conditions_b = _conditions(run_b.manifest())
    result = paired_comparison.compare(run_a, run_b)
    print(f"A: {run_a.path} ({conditions_a.get('policy', 'unknown policy')})")
    print(f"B: {run_b.path} ({conditions_b.get('policy', 'unknown policy')})")
    if conditions_a and conditions_b:
        _print_differences(conditions_a, conditions_b)
    _print_tasks(result)
    _print_overall(result)
    return 0


def _conditions(manifest: Manifest | None) -> dict[str, Any]:
    if manifest is None:
        return {}
    return manifest.settings | manifest.contents | manifest.versions | {"track": manifest.track}


def _print_differences(a: dict[str, Any], b: dict[str, Any]) -> None:
    for name in sorted(a.keys() | b.keys()):
        if a.get(name) != b.get(name) and name not in EXPECTED_TO_DIFFER:
            print(f"They also differ in {name}: {a.get(name)} against {b.get(name)}")


def _print_tasks(result: paired_comparison.Comparison) -> None:
    print("task pairs     A     B")
    for (task, instruction), row in result.tasks.items():
        error_count = result.errors[task, instruction]
        errors = f" ({error_count} more with an error)" if error_count else ""
        print(f"{task:4} {row.pairs:5} {row.both + row.only_a:5} {row.both + row.only_b:5}  {instruction}{errors}")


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
