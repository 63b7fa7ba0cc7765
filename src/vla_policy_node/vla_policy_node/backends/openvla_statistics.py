"""OpenVLA's normalisation statistics: those of a fine-tune, and which data set's to use."""

import json
from pathlib import Path
from typing import Any

from vla_core.status import BadSetup

STATISTICS_FILE = "dataset_statistics.json"  # a fine-tune's; its config.json still holds the base model's
FILTERED_SUFFIX = "_no_noops"  # of a data set without its idle steps


def select_statistics(folder: Path, wanted: str, suite: str) -> tuple[str, dict[str, Any]]:
    """A data set's name and statistics.

    `wanted` is the user's choice. `suite` is the one to be run, if the profile has a checkpoint for each.
    """
    by_dataset = _read_statistics(folder)
    known = list(by_dataset)
    for name in (wanted,) if wanted else (suite, suite + FILTERED_SUFFIX):
        if name in by_dataset:
            return name, by_dataset[name]
    benchmark = suite.partition("_")[0]
    is_for_another_suite = bool(suite) and any(name.startswith(f"{benchmark}_") for name in known)
    if len(known) == 1 and not wanted and not is_for_another_suite:
        return known[0], by_dataset[known[0]]
    raise BadSetup(
        f"{folder} has statistics for {', '.join(known) or 'no data set'}, and not for "
        f"{wanted or suite or 'just one'}. Name another checkpoint, or set options.unnorm_key in the profile."
    )


def _read_statistics(folder: Path) -> dict[str, Any]:
    try:
        if (folder / STATISTICS_FILE).exists():
            return dict(json.loads((folder / STATISTICS_FILE).read_text()))
        if (folder / "config.json").exists():
            return dict(json.loads((folder / "config.json").read_text()).get("norm_stats") or {})
    except (ValueError, TypeError, AttributeError) as error:
        raise BadSetup(f"The statistics in {folder} cannot be read: {error}.") from None
    return {}
