from functools import reduce

from vla_interfaces.msg import Destination, GroundedGoal, MissionEvent, PlanStep, Verdict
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


def test_a_question_about_the_goal_is_open_until_the_next_event():
    now = MissionProgress().after(MissionEvent(kind="goal_read", message="wave", author="m"))
    now = now.after(MissionEvent(kind="awaiting_clarification", plan_id="p_1", message="Did you mean 'wave'?"))
    assert (now.question.id, now.question.text) == ("p_1", "Did you mean 'wave'?")
    assert now.reading == "Read by m as: wave" and now.after(MissionEvent(kind="observed")).question is None


def test_a_step_is_shown_with_the_objects_and_the_program_that_will_run():
    place = Destination(relation="in", target="jar")
    goal = GroundedGoal(action="put", objects=["nut_1", "nut_2"], destination=place, left_alone=["bolt"])
    step = PlanStep(instruction="Wave.", completion_mode="single", grounded=[goal], program="put(...)")
    now = MissionProgress().after(MissionEvent(kind="planned", plan=[step]))
    assert now.steps[1].detail == "put nut_1 or nut_2 in jar; leave bolt; put(...)"
