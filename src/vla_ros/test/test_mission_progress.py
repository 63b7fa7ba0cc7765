from functools import reduce

from vla_interfaces.msg import MissionEvent, PlanStep, Verdict
from vla_ros.mission_progress import MissionProgress

A, B, C = (PlanStep(instruction=letter) for letter in "abc")
REPLANNED = [
    MissionEvent(kind="planned", message="goal", plan=[A, B]),
    MissionEvent(kind="step_started", message="a", step=1),
    MissionEvent(kind="retrying", message="slipped", step=1),
    MissionEvent(kind="step_ended", message="dropped", step=1, plan=[A], verdict=Verdict(verdict="failed")),
    MissionEvent(kind="planned", message="goal", step=1, plan=[C]),
    MissionEvent(kind="awaiting_approval", plan_id="p_2"),
]


def test_a_new_plan_replaces_the_steps_that_had_not_begun():
    now = reduce(MissionProgress.after, REPLANNED, MissionProgress())
    assert [(step.instruction, step.state, step.retries) for step in now.steps.values()] == [
        ("a", "failed", 1),
        ("c", "waiting", 0),
    ]
    assert now.question.id == "p_2"


def test_the_end_closes_the_question_and_the_next_mission_starts_afresh():
    ended = reduce(
        MissionProgress.after, [*REPLANNED, MissionEvent(kind="finished", outcome="stopped")], MissionProgress()
    )
    assert (ended.running, ended.question, ended.outcome) == (False, None, "stopped")
    assert ended.after(MissionEvent(kind="observed")) == MissionProgress(running=True)
