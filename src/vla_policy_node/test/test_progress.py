import queue

from vla_policy_node.progress import ProgressReporter


def test_a_wait_is_reported_again_and_again_with_its_latest_activity():
    reports = queue.Queue()
    progress = ProgressReporter(reports.put, period_s=0.001)
    progress.update("Fetching")
    assert reports.get(timeout=60).startswith("Fetching (")
    progress.update("Warming up")
    assert any(reports.get(timeout=60).startswith("Warming up (") for _ in range(100_000))
    progress.finish()
