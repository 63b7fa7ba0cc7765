import json

import pytest

from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.status import Refused

PLANNER_KEY, VERIFIER_KEY = "sk-planner-secret", "sk-verifier-secret"
TASKS = ["Put the red can into the trash bin.", "Close the laptop lid.", "Hand the pen in front of the human.", "Wave."]
CONFIG = {
    "agent": {
        "mission_dir": "missions/desk",
        "session_dir": "sessions",
        "max_iterations": 50,
        "planner": {"provider": "openai", "model": "big", "api_base": "http://127.0.0.1:9/v1", "api_key": PLANNER_KEY},
    },
    "arm": {
        "mcp_command": "no-such-back-end",
        "capability_tasks_file": "capable.yaml",
        "can_interface": "can0",
        "cameras": {"main": {"serial_number": "1"}},
        "verify": {
            "provider": "local",
            "providers": {
                "openrouter": {"model": "other", "api_key": VERIFIER_KEY},
                "local": {"model": "small", "api_key": "", "api_base": "http://127.0.0.1:8/v1"},
            },
            "timeout_s": 180,
            "http_timeout_s": 90,
        },
        "safety_force_threshold_n": 5.0,
    },
}
CLEAN = json.dumps(CONFIG, indent=2)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient-secret")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    (mission := tmp_path / "missions" / "desk").mkdir(parents=True)
    for file, tasks in ((mission / "tasks.yaml", TASKS), (tmp_path / "capable.yaml", TASKS[:3])):
        file.write_text("tasks:\n" + "".join(f"  - id: 3\n    instruction: {task}\n" for task in tasks))
    (mission / "verify.md").write_bytes("Look closely.\r\n".encode("utf-8-sig"))

    def load(content=CLEAN, **settings):
        (tmp_path / "config.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return RobotGraphBuilder.resolve(
            RobotGraphSettings(**{"config": str(tmp_path / "config.json"), "robot": "desk", **settings})
        )

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("api_base", "API_Base").replace("timeout_s", "timeoutS").replace("session_dir", "session-dir"),
    ],
    ids=["clean", "bom", "utf-16", "crlf", "case"],
)
def test_a_config_sets_the_mission_the_models_and_the_limits(load, tmp_path, content):
    sim = load(content)
    missions = sim.missions
    assert missions.vocabulary == (TASKS[0], TASKS[2]) and sim.run.path.parent == tmp_path / "sessions"
    assert missions.planner.author == "big at http://127.0.0.1:9/v1" and missions.limits["skill_timeout"] == 180
    verifier = missions.verifier
    assert (verifier.prompt, verifier.model.name, verifier.model.timeout) == ("Look closely.", "small", 90)
    unused, unserved = sim.notes
    assert "agent.max_iterations" in unused and "arm.safety_force_threshold_n" in unused
    assert unserved.splitlines()[1:] == [f"  {TASKS[1]}", f"  {TASKS[3]}"]


def test_a_key_goes_only_to_its_own_endpoint_and_into_no_parameter_or_manifest(load):
    sim = load()
    assert (sim.missions.planner.model.api_key, sim.missions.verifier.model.api_key) == (PLANNER_KEY, "")
    assert "secret" not in repr(sim.live_graph().nodes) + sim.manifest().model_dump_json()
    keyless = load('{"agent": {"planner": {"model": "gpt"}}}')
    assert keyless.missions.planner.model.api_key == "sk-ambient-secret"


def test_a_mission_folders_files_have_any_letter_case_and_a_misnamed_prompt_is_pointed_out(load, tmp_path):
    mission = tmp_path / "missions" / "desk"
    (mission / "verify.md").rename(mission / "Verify.MD")
    for name in ("mission.md", "mission_mcp.md.txt"):
        (mission / name).write_text("Plan well.")
    sim = load()
    assert (sim.missions.verifier.prompt, sim.missions.planner.prompt) == ("Look closely.", "")
    assert sim.notes[-1].endswith("mission_mcp.md.txt is not read. Did you mean 'mission_mcp.md'?")
    assert not any("mission.md" in note for note in sim.notes)


@pytest.mark.parametrize("marker", ["{task_yaml_injected_here}", r"{tasks\_yaml\_injected\_here}"])
def test_a_prompt_whose_marker_is_misspelt_is_refused(load, tmp_path, marker):
    (tmp_path / "missions" / "desk" / "mission_mcp.md").write_text(f'Use {marker}. Reply {{"steps": []}}.')
    with pytest.raises(Refused, match=r"Did you mean '\{tasks_yaml_injected_here\}'"):
        load()


def test_a_back_end_is_never_quietly_replaced_by_the_simulator(load):
    with pytest.raises(Refused, match=r"no such program.*--robot desk"):
        load(robot="")


def test_a_back_end_counts_as_hardware_so_plans_need_approval(load):
    def asks(**settings):
        nodes = load(CLEAN.replace("no-such-back-end", "sh"), **settings).live_graph().nodes
        return next(node.parameters["approval"] for node in nodes if node.executable == "mission_server")

    assert (asks(robot=""), asks(robot="", approval="skip"), asks()) == (True, False, False)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "line 1 is not valid JSON"),
        (CLEAN.replace("5.0", "5.0,"), r"line \d+ is not valid JSON"),
        (CLEAN.replace("big", "bíg").encode("cp1252"), "Save it as UTF-8"),
        ("[]", "must hold keys"),
        (
            CLEAN.replace('"model": "big"', '"modle": "big"'),
            "planner: 'modle' is not a key. Did you mean 'model'",
        ),
        ('{"policy_path": "x"}', "neither an 'agent' nor an 'arm'"),
        (CLEAN.replace("capability_tasks_file", "capability_task_file"), "Did you mean 'capability_tasks_file'"),
        (CLEAN.replace('"timeout_s": 180', '"timeout_s": -1'), "arm.verify.timeout_s"),
        (CLEAN.replace('"session_dir"', '"Mission_dir"'), "given twice"),
        (CLEAN.replace('"provider": "local"', '"provider": "ark"'), "the providers are openrouter, local"),
        (CLEAN.replace(f'"{PLANNER_KEY}"', f'["{PLANNER_KEY}"]'), "agent.planner.api_key"),
        (CLEAN.replace("http://127.0.0.1:9", "127.0.0.1:9"), "not an address"),
        (CLEAN.replace("capable.yaml", "absent.yaml"), "Cannot read .*absent.yaml"),
        (CLEAN.replace('"timeout_s": 180', '"timeout_s": true'), "not a yes or a no"),
        (CLEAN.replace('"timeout_s": 180', '"timeout_s": 180000'), "The unit is seconds"),
        (CLEAN.replace('"model": "big"', '"model": 4.10'), "planner.model: This key takes text"),
        (json.dumps({"agent": {}, "verify": CONFIG["arm"]["verify"]}), "Move it to arm.verify"),
        (json.dumps({"agent": CONFIG["agent"] | {"arm": CONFIG["arm"]}}), "agent.arm is not read there"),
        ('{"arm": {"verify": {"model": "small"}}}', "Move it to arm.verify.providers.NAME.model"),
        ('{"arm": {"verify": {"provider": "local"}}}', "no `providers`"),
        ("[" * 100_000, "cannot be read"),
        (" " * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_bad_config_is_refused_with_the_cause_and_without_its_keys(load, content, problem):
    with pytest.raises(Refused, match=problem) as raised:
        load(content)
    assert "secret" not in str(raised.value)


def test_a_config_gives_each_model_its_reasoning_effort_and_the_option_wins(load):
    content = CLEAN.replace('"model": "big"', '"model": "big", "reasoning_effort": "high"')
    missions = load(content).missions
    assert (missions.planner.model.reasoning_effort, missions.verifier.model.reasoning_effort) == ("high", "")
    assert load(content, reasoning_effort="low").missions.planner.model.reasoning_effort == "low"
