"""The results table of many runs. It reads their run.json and episodes.jsonl, and needs no bag."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vla_core.status import Refused
from vla_eval.questions.metrics import METRIC_TITLES
from vla_eval.tables.scores import MARKED_METRICS, PERCENT, SUCCESS_RATE, Score, mean_of_scores
from vla_runs.manifest import Manifest, naming_suites
from vla_runs.run_folder import EpisodeRecord, RunFolder

MEAN_COLUMN = "Mean"
TOTAL_COLUMN = "Total"
NO_CATEGORY = "no category"


@dataclass(frozen=True)
class Row:
    """One policy's scores."""

    name: str
    track: str
    authors: str
    scores: dict[str, Score]  # by column
    remarks: list[str]  # what a reader of these scores has to know


@dataclass(frozen=True)
class Table:
    """A row for each label, or for each run without one."""

    columns: list[str]
    rows: list[Row]


@dataclass
class _Cell:
    """The episodes of one column, as they are gathered from runs."""

    metric: str = SUCCESS_RATE
    values_by_seed: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: int = 0
    not_run: int = 0

    def add(self, record: EpisodeRecord, seed: int) -> None:
        if record.outcome == "error":
            self.errors += 1
        elif self.metric != SUCCESS_RATE:
            if self.metric in record.scores:
                self.values_by_seed[seed].append(record.scores[self.metric])
        elif record.judge or not record.question:  # a question without a reference answer has no score
            self.values_by_seed[seed].append(PERCENT if record.outcome == "success" else 0.0)

    def score(self) -> Score:
        return Score.of(self.values_by_seed, self.metric, self.errors, self.not_run)


def read_table(runs: Sequence[RunFolder], by_category: bool = False) -> Table:
    groups = _group_runs([(run, run.require_manifest()) for run in runs])
    names = _row_names(groups)
    suite_titles = _short_names({suite for group in groups for _, manifest in group for suite in manifest.by_suite})
    rows = [_read_row(name, group, suite_titles, by_category) for name, group in zip(names, groups, strict=True)]
    columns = list(dict.fromkeys(column for row in rows for column in row.scores))
    if by_category:
        if set(columns) == {NO_CATEGORY, TOTAL_COLUMN}:
            raise Refused("None of these runs has categories. Leave --by out.")
        return Table(sorted(columns, key=lambda column: (column == TOTAL_COLUMN, column)), rows)
    if len(columns) > 1:
        for row in rows:  # a mean over fewer suites could not be compared with the others
            if len(row.scores) == len(columns) and (mean := mean_of_scores(list(row.scores.values()))):
                row.scores[MEAN_COLUMN] = mean
        columns.append(MEAN_COLUMN)
    return Table(columns, rows)


Group = list[tuple[RunFolder, Manifest]]


def _group_runs(runs: Group) -> list[Group]:
    """Runs with one label share a row where they complement each other."""
    groups: list[Group] = []
    for run, manifest in runs:
        fitting = (group for group in groups if all(_complement(other, manifest) for _, other in group))
        if group := next(fitting, None):
            group.append((run, manifest))
        else:
            groups.append([(run, manifest)])
    return groups


def _complement(a: Manifest, b: Manifest) -> bool:
    """Whether they have one label, and differ in nothing but the seeds on any suite that both ran."""
    if not a.label or (a.label, a.track) != (b.label, b.track):
        return False
    for suite in a.by_suite.keys() & b.by_suite.keys():
        first = a.of_suite(suite)
        second = b.of_suite(suite)
        reseeded = second.model_copy(update={"settings": second.settings | {"seed": first.settings.get("seed")}})
        if not first.seeds or set(first.seeds) & set(second.seeds) or first.differences(reseeded):
            return False
    return True


def _row_names(groups: list[Group]) -> list[str]:
    """The label, or else the policy. Rows of one name are told apart by their folders."""
    firsts = [group[0] for group in groups]
    names = [manifest.label or str(manifest.settings.get("policy") or run.path.name) for run, manifest in firsts]
    counts = Counter(names)
    folders = _short_names({str(run.path) for run, _ in firsts})
    return [
        name if counts[name] == 1 else f"{name} ({folders[str(run.path)]})"
        for name, (run, _) in zip(names, firsts, strict=True)
    ]


def _short_names(paths: set[str]) -> dict[str, str]:
    """The last part of each, unless another has the same."""
    counts = Counter(Path(path).name for path in paths)
    return {path: Path(path).name if counts[Path(path).name] == 1 else path for path in paths}


def _read_row(name: str, group: Group, suite_titles: dict[str, str], by_category: bool) -> Row:
    cells: dict[str, _Cell] = {}
    remarks: list[str] = []
    for run, manifest in group:
        records = list(run.records().values())
        if not records:
            raise Refused(f"{run.path} has no results in episodes.jsonl. `vla score` writes them from its bags.")
        _add_run(cells, manifest, records, suite_titles, by_category)
        suites = [suite_titles[suite] for suite in manifest.by_suite]
        for remark in _remarks(manifest, records):
            remarks.append(naming_suites(remark, suites) if len(group) > 1 else remark)
    scores = {column: cell.score() for column, cell in cells.items()}
    authors = (f"{work} by {author}" for _, manifest in group for work, author in manifest.authors.items())
    return Row(name, group[0][1].track, "; ".join(dict.fromkeys(authors)), scores, list(dict.fromkeys(remarks)))


def _add_run(
    cells: dict[str, _Cell],
    manifest: Manifest,
    records: list[EpisodeRecord],
    suite_titles: dict[str, str],
    by_category: bool,
) -> None:
    metric = next((name for name in MARKED_METRICS if any(name in each.scores for each in records)), SUCCESS_RATE)
    unit = "" if metric == SUCCESS_RATE else f" ({METRIC_TITLES[metric]})"

    def cells_of(suite: str, category: str) -> Iterable[_Cell]:
        columns = [category or NO_CATEGORY, TOTAL_COLUMN] if by_category else [suite_titles[suite] or "score"]
        return [cells.setdefault(column + unit, _Cell(metric)) for column in columns]

    for suite, part in manifest.by_suite.items():
        if not by_category:
            cells_of(suite, "")  # a suite that the run has not reached yet still has its column
        for category, count in part.not_run.items():
            for cell in cells_of(suite, category):
                cell.not_run += count
        groups = defaultdict(list)
        for record in records:
            if not manifest.suites or record.suite == suite:
                groups[record.question.category if record.question else record.category].append(record)
        # In a run of one seed, an episode's own seed may have been derived from it.
        only_seed = None if len(part.seeds) > 1 else next(iter(part.seeds), 0)
        for category, group in groups.items():
            for cell in cells_of(suite, category):
                for record in group:
                    cell.add(record, record.seed if only_seed is None else only_seed)


def _remarks(manifest: Manifest, records: list[EpisodeRecord]) -> Iterator[str]:
    if manifest.shard:
        yield f"Only shard {manifest.shard}."
    if len(records) < manifest.expected_episodes:
        yield f"Unfinished: {len(records)} of {manifest.expected_episodes} episodes ran."
    if unsound := sum(bool(record.start_problems) for record in records):
        yield f"Starts that were not as their task says: {unsound}."
    if manifest.departures:
        yield f"Not the standard protocol: {' '.join(manifest.departures)}"
    yield from manifest.notes
