from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.schedule import Schedule


def test_workers_start_on_different_tasks_and_every_job_is_taken_once():
    jobs = [Job(EpisodeSetup("s", task, episode), "", False) for task in range(3) for episode in range(4)]
    schedule, last, taken = Schedule(jobs), [None, None], []
    while not schedule.empty:
        last = [schedule.take(job) for job in last]
        taken += filter(None, last)
    assert [job.setup.task for job in taken[:4]] == [0, 1, 0, 1]
    assert sorted(job.id for job in taken) == [job.id for job in jobs]
