import csv
import io
from pathlib import Path

import pytest
from scipy.stats import binomtest

from vla_core.status import Refused
from vla_eval.tables.formats import comma_separated, latex, markdown
from vla_eval.tables.results import read_table
from vla_runs.manifest import Manifest
from vla_runs.run_folder import EpisodeRecord, RunFolder

RELEASED = Path(__file__).with_name("released")
OUTCOMES = {"+": "success", "-": "failure", "!": "error"}


@pytest.fixture
def make_run(tmp_path):
    def make(name, outcomes, suite="goal", seed=7, label="", planned=None, **settings):
        run = RunFolder(tmp_path / name)
        settings = {"suite": suite, "seed": seed, "policy": "openpi://host:1", **settings}
        run.write_manifest(Manifest(settings=settings, label=label, track="vision", planned_episodes=planned))
        run.write_records(
            EpisodeRecord(id=f"e{index}", suite=suite, seed=seed, outcome=OUTCOMES[sign], reason="", bag="")
            for index, sign in enumerate(outcomes)
        )
        return run

    return make


def lines(*runs):
    return list(csv.DictReader(io.StringIO(comma_separated(read_table(runs)))))


def test_runs_of_one_label_share_a_row_with_the_spread_over_seeds_and_the_mean_over_suites(make_run):
    goal, long, mean = lines(
        make_run("a", "+" * 9 + "-", label="ours", seed=1),
        make_run("b", "+" * 7 + "---", label="ours", seed=2),
        make_run("c", "+-", label="ours", seed=1, suite="long", checkpoint="other"),
        make_run("d", "--", label="ours", seed=2, suite="long", checkpoint="other"),
    )
    wilson = binomtest(16, 20).proportion_ci(method="wilson")
    assert [float(goal[key]) for key in ("score", "ci95_low", "ci95_high", "seed_sd")] == pytest.approx(
        [80, 100 * wilson.low, 100 * wilson.high, 200**0.5], abs=1e-3
    )
    assert (long["score"], mean["column"], mean["score"]) == ("25.0", "Mean", "52.5")
    assert float(mean["seed_sd"]) == pytest.approx(35 / 2**0.5, abs=1e-3)  # the seeds' means are 70 and 35
    assert float(mean["ci95_low"]) == pytest.approx(52.5 - (21.602**2 + 20.441**2) ** 0.5 / 2, abs=1e-2)


@pytest.mark.parametrize(
    ("first", "second"),
    [({}, {"seed": 8}), ({"label": "x"}, {"label": "x"}), ({"label": "x"}, {"label": "x", "seed": 8, "replan": 1})],
    ids=["no label", "the same episodes", "other settings"],
)
def test_runs_that_may_be_of_different_policies_are_never_pooled(make_run, first, second):
    a, b = lines(make_run("a", "++", **first), make_run("b", "--", **second))
    assert (a["score"], b["score"]) == ("100.0", "0.0")
    assert a["policy"].endswith("(a)") and b["policy"].endswith("(b)")


def test_a_row_that_lacks_a_suite_has_no_mean(make_run):
    table = read_table([make_run("a", "+"), make_run("b", "+", suite="long")])
    assert all("Mean" not in row.scores for row in table.rows)


@pytest.mark.parametrize("write", [markdown, latex])
def test_errors_and_missing_episodes_stand_beside_the_score(make_run, write):
    text = write(read_table([make_run("a", "+++!", planned=10)]))
    assert "100.0" in text and "1 in error, so between 75.0 and 100.0" in text and "4 of 10 episodes ran" in text


def test_a_label_stays_text(make_run):
    table = read_table([make_run("a", "+", label=r"=1|<b>_x_ & \input{y} 5%")])
    assert r"| =1\|\<b\>\_x\_ \& \\input{y} 5% |" in markdown(table)
    assert r"\_x\_ \& \textbackslash{}input\{y\} 5\% &" in latex(table)
    assert "\n'=1|" in comma_separated(table)


def test_the_released_runs_go_into_a_table():
    scores = {line["column"]: line for line in lines(*map(RunFolder, sorted(RELEASED.iterdir())))}
    assert (scores["desk_skills"]["score"], scores["desk_skills"]["errors"]) == ("0.0", "1")
    assert scores.keys() == {"desk_cleanup", "desk_skills", "openeqa (LLM-Match)"}


def test_a_folder_that_is_no_run_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"no run\.json"):
        read_table([RunFolder(tmp_path)])
