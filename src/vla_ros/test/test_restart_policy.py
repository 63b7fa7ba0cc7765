import signal

from vla_ros.runtime.restarts import RestartPolicy


def test_a_node_that_keeps_crashing_or_is_badly_set_up_gets_no_successor():
    policy = RestartPolicy()
    assert [bool(policy.after("robot", 1)) for _ in range(3)] == [True, True, False]
    assert policy.after("verifier", -signal.SIGSEGV) and not policy.after("recorder", 2)


def test_crashes_that_are_far_apart_do_not_add_up(monkeypatch):
    policy, clock = RestartPolicy(), iter(range(0, 1000, 15))
    monkeypatch.setattr("vla_ros.runtime.restarts.time.monotonic", lambda: next(clock))
    assert all(policy.after("robot", 1) for _ in range(10))
