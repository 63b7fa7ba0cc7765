import pytest

from vla_core.language.subgoals import Give, GoHome, GroundedGoal
from vla_core.mission import Plan, PlanStep, Verdict, View
from vla_core.status import Code, Ended, Fault, Status
from vla_planner.mission import MAX_REPLANS, MAX_SKILL_RUNS, MAX_STEP_ATTEMPTS, Mission, MissionOutcome, SkillResult

PENS, CAN, BOTTLE = PlanStep("pens", "until_clear"), PlanStep("can", "single"), PlanStep("bottle", "single")
DONE, NOT_YET = "completed", "continue"


class ScriptedClients:
    """Plans, runs and verdicts come from scripts. Past their ends all goes well."""

    def __init__(self, *plans, runs=(), **verdicts):
        self.plans, self.runs = iter(plans), iter(runs)
        self.verdicts = {moment: iter(words) for moment, words in verdicts.items()}
        self.ran, self.approvals, self.told, self.histories = [], [], [], []

    def begin(self, goal=None, given=()):
        pass

    settle = begin

    def observe(self):
        return View()

    def plan(self, goal, view, history):
        self.histories.append(history)
        plan = next(self.plans, ())
        return plan if isinstance(plan, Plan) else Plan(tuple(plan))

    def approve(self, steps):
        self.approvals.append(list(steps))

    def execute(self, step, poll, retry):
        self.ran.append(step.instruction)
        return next(self.runs, SkillResult(Status()))

    def verify(self, moment, step, done=()):
        word = next(self.verdicts.get(moment, iter(())), NOT_YET if moment == "baseline" else DONE)
        if isinstance(word, Exception):
            raise word
        return Verdict(word, f"{moment} says so")

    def report(self, kind, message, **facts):
        self.told.append(kind)


def run(clients, recovery=True):
    outcome, status = Mission("goal", clients, recovery).run()
    assert status.ok == (outcome in (MissionOutcome.COMPLETED, MissionOutcome.ALREADY_MET))
    return outcome, status.message


def test_a_skill_runs_until_its_step_is_verified():
    clients = ScriptedClients([PENS, CAN], ended=[NOT_YET])
    assert run(clients) == (MissionOutcome.COMPLETED, "2 of 2 steps completed and verified.")
    assert clients.ran == ["pens", "pens", "can"] and "retrying" not in clients.told


@pytest.mark.parametrize(
    "trouble",
    [
        {"ended": ["failed"]},
        {"ended": [NOT_YET]},
        {"confirming": [NOT_YET]},
        {"ended": [NOT_YET], "runs": [SkillResult(Status(Code.TIMEOUT, "late"))]},
        {"runs": [SkillResult(Status(), verdict=Verdict("failed", "dropped"))]},
    ],
    ids=str,
)
def test_a_step_that_goes_wrong_is_tried_again_unless_recovery_is_off(trouble):
    clients = ScriptedClients([CAN], **trouble)
    assert run(clients)[0] is MissionOutcome.COMPLETED and clients.ran == ["can"] * 2 and "retrying" in clients.told
    clients = ScriptedClients([CAN, BOTTLE], **trouble)
    outcome, message = run(clients, recovery=False)
    assert outcome is MissionOutcome.FAILED and message.startswith("Step 1 failed: ") and clients.ran == ["can"]


def test_a_step_that_keeps_failing_goes_back_to_the_planner_with_the_reason():
    clients = ScriptedClients([CAN, BOTTLE], [BOTTLE, CAN], ended=["failed"] * MAX_STEP_ATTEMPTS)
    assert run(clients)[0] is MissionOutcome.COMPLETED and clients.ran == ["can"] * MAX_STEP_ATTEMPTS + [
        "bottle",
        "can",
    ]
    assert (clients.histories[1].failed, clients.histories[1].problem) == ((CAN,), "Step 1 failed: ended says so")


def test_recovery_is_bounded():
    clients = ScriptedClients(*[[CAN]] * 99, ended=["failed"] * 999)
    assert run(clients)[0] is MissionOutcome.FAILED and len(clients.ran) == MAX_STEP_ATTEMPTS * (MAX_REPLANS + 1)
    clients = ScriptedClients([PENS], ended=[NOT_YET] * 999)
    assert run(clients, recovery=False)[0] is MissionOutcome.FAILED and len(clients.ran) == MAX_SKILL_RUNS


@pytest.mark.parametrize("objection", [{"goal": [NOT_YET]}, {}], ids=["verifier", "planner"])
def test_what_the_last_check_finds_is_mended_or_else_reported(objection):
    clients = ScriptedClients([CAN], [CAN], **objection)
    assert run(clients)[0] is MissionOutcome.COMPLETED and clients.ran == ["can"] * 2
    outcome, message = run(ScriptedClients([CAN], [CAN], **objection), recovery=False)
    assert outcome is MissionOutcome.FAILED and message.startswith("The last check")


def test_no_success_is_claimed_while_the_verifier_objects_even_if_the_planner_sees_nothing_to_do():
    for plans in ([[CAN]], []):
        assert run(ScriptedClients(*plans, goal=[NOT_YET] * 9)) == (
            MissionOutcome.FAILED,
            "The last check failed: goal says so",
        )


def test_a_goal_that_is_met_impossible_or_partly_possible_is_reported_as_such():
    assert run(ScriptedClients([]))[0] is MissionOutcome.ALREADY_MET
    assert run(ScriptedClients(Plan(unmet=("No laptop.",)))) == (
        MissionOutcome.IMPOSSIBLE,
        "The goal is impossible. No laptop.",
    )
    outcome, message = run(clients := ScriptedClients(Plan((CAN,), ("No laptop.",))))
    assert outcome is MissionOutcome.PARTIAL and "No laptop." in message and clients.ran == ["can"]


def test_approval_is_asked_again_only_for_what_was_not_approved():
    one_pen, all_cans = PlanStep("pens", "single", "another rationale"), PlanStep("can", "until_clear")
    clients = ScriptedClients([PENS, CAN], [one_pen, CAN], [all_cans])
    run(clients)
    assert clients.approvals == [[PENS, CAN], [all_cans]]


@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        ({"ended": [Fault("unreachable")]}, Code.ERROR),
        *(({"runs": [SkillResult(Status(code, "why"))]}, code) for code in (Code.STOPPED, Code.CANCELED, Code.ERROR)),
    ],
)
def test_an_error_or_a_stop_is_never_tried_again(trouble, code):
    clients = ScriptedClients([CAN, BOTTLE], **trouble)
    with pytest.raises(Ended, match=r"Step 1 \(can\)") as raised:
        run(clients)
    assert raised.value.status.code is code and clients.ran == ["can"]


def test_a_success_carries_the_last_plans_remark():
    clients = ScriptedClients([CAN], Plan(remark="Two were left."))
    assert run(clients) == (MissionOutcome.COMPLETED, "1 of 1 steps completed and verified. Two were left.")


def test_an_object_that_the_verifier_cannot_see_ends_the_mission_without_a_loop():
    nothing_to_do = SkillResult(Status(), idle=True)
    clients = ScriptedClients(
        [CAN], runs=[SkillResult(Status()), nothing_to_do], ended=[NOT_YET] * 9, goal=[NOT_YET] * 9
    )
    assert run(clients)[0] is MissionOutcome.FAILED and clients.ran == ["can"] * 2


def test_a_step_that_holds_already_runs_only_if_the_planner_asks_for_it_again():
    clients = ScriptedClients([CAN], baseline=[DONE])
    assert run(clients)[0] is MissionOutcome.COMPLETED and not clients.ran
    clients = ScriptedClients([CAN], [CAN], baseline=[DONE] * 2)
    assert run(clients)[0] is MissionOutcome.COMPLETED and clients.ran == ["can"]


def test_an_object_that_is_gone_after_a_failed_hand_over_was_not_handed_over():
    dropped = SkillResult(Status(Code.FAILED, "It slipped."))
    with pytest.raises(Ended, match="did not finish"):
        run(ScriptedClients([PlanStep("Hand me the pen.", "single")], runs=[dropped]))


def giving(*things):
    return PlanStep("Here you are.", "until_clear", grounded=GroundedGoal(Give(things)))


def test_a_hand_over_is_known_by_its_data():
    with pytest.raises(Ended, match="did not finish"):
        run(ScriptedClients([giving("pen")], runs=[SkillResult(Status(Code.FAILED, "It slipped."))]))


def test_the_same_sentence_needs_approval_again_for_other_objects_but_not_for_fewer():
    clients = ScriptedClients([giving("a", "b")], [giving("b")], [giving("b", "c")])
    run(clients)
    assert clients.approvals == [[giving("a", "b")], [giving("b", "c")]]


def test_what_the_planner_cannot_do_is_part_of_a_failures_message():
    clients = ScriptedClients([CAN], Plan(unmet=("The can is out of reach.",)), ended=["failed"] * 9)
    outcome, message = run(clients)
    assert outcome is MissionOutcome.FAILED and message.endswith("Left out: The can is out of reach.")


def test_the_planner_is_told_when_the_goal_has_just_been_verified():
    clients = ScriptedClients([CAN], [CAN], goal=[NOT_YET])
    run(clients)
    assert [history.goal_verified for history in clients.histories] == [False, False, True]


def test_going_home_counts_only_once_the_skill_has_run_to_its_end():
    home = PlanStep("Go home.", "single", grounded=GroundedGoal(GoHome()))
    clients = ScriptedClients([home], runs=[SkillResult(Status(Code.FAILED, "Blocked."))], ended=[NOT_YET] * 9)
    assert run(clients)[0] is MissionOutcome.COMPLETED and len(clients.ran) == 2


@pytest.mark.parametrize(
    ("code", "outcome", "words"),
    [(Code.OK, MissionOutcome.COMPLETED, "nothing checked"), (Code.FAILED, MissionOutcome.FAILED, "Step 1 failed")],
)
def test_a_program_without_a_postcondition_goes_to_no_verifier_and_says_so(code, outcome, words):
    never = {moment: [Fault("The verifier was asked.")] for moment in ("baseline", "ended", "confirming", "goal")}
    clients = ScriptedClients(runs=[SkillResult(Status(code))], **never)
    result, status = Mission("goal", clients, recovery=False).run_given([PlanStep("Move.", "single", program="f()")])
    assert result is outcome and words in status.message
