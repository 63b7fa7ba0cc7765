"""Growing a sweep: it may gain suites, seeds, tasks and episodes, while all else stays the same."""

from enum import StrEnum

from vla_runs.manifest import Manifest, as_list, changed_values


class Extent(StrEnum):
    """What a sweep covers. A departure from the protocol in one of these begins with its value and a colon."""

    TASKS = "tasks"
    EPISODES = "episodes a task"
    STEPS = "step budget"
    SEED = "seed"

    @property
    def prefix(self) -> str:
        return f"{self}: "

    def is_standard_in(self, manifest: Manifest) -> bool:
        return not any(departure.startswith(self.prefix) for departure in manifest.departures)


def changes_besides_growth(earlier: Manifest, later: Manifest) -> list[str]:
    """A phrase for each difference that could change a result of `earlier`, or leave one out."""
    if not (can_grow(earlier) and can_grow(later)):
        return earlier.differences(later)
    later_suites = later.by_suite
    if not earlier.by_suite.keys() <= later_suites.keys():
        return changed_values({"suite": earlier.settings["suite"]}, {"suite": later.settings["suite"]})
    changes = (
        change
        for suite, part in earlier.by_suite.items()
        for change in _grown_to(part, later_suites[suite]).differences(later_suites[suite])
    )
    return list(dict.fromkeys(changes))


def can_grow(manifest: Manifest) -> bool:
    """Only a sweep that a simulator judges. Questions are drawn, and trials shuffled, as a whole."""
    return manifest.settings.get("command") == "eval" and all(
        "tasks" in part.settings and "judge" not in part.settings for part in manifest.by_suite.values()
    )


def _grown_to(earlier: Manifest, later: Manifest) -> Manifest:
    """`earlier`, with those settings of `later` that only add episodes. Both are of one suite."""
    old = earlier.settings
    new = later.settings
    has_all_tasks = set(old["tasks"]) <= set(new["tasks"])

    def follows_new_tasks(extent: Extent) -> bool:
        """Tasks may each have a standard value of their own."""
        return old["tasks"] != new["tasks"] and extent.is_standard_in(earlier) and extent.is_standard_in(later)

    has_all_episodes = max(as_list(old["episodes"])) <= min(as_list(new["episodes"]))
    only_adds = {
        "tasks": has_all_tasks,
        "seed": set(earlier.seeds) <= set(later.seeds),
        "episodes": has_all_episodes or follows_new_tasks(Extent.EPISODES),
        "max_steps": follows_new_tasks(Extent.STEPS),
    }
    return earlier.model_copy(update={"settings": old | {key: new[key] for key, adds in only_adds.items() if adds}})
