"""`vla score`: computes a run's metrics and report again from its bags."""

from argparse import Namespace
from fnmatch import fnmatchcase

from vla_bringup.cli.run_summary import publish_and_print, render_videos
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.status import Refused
from vla_eval.scoring import read_run, restore_manifest, unblinded
from vla_eval.trials.blinding import compared_policies
from vla_runs.run_folder import RunFolder


def score(arguments: Namespace) -> int:
    run = RunFolder(arguments.run.resolve())
    run.bag_ids()  # refuses a folder that holds no bags
    with run.locked():
        restore_manifest(run)
        conditions = {OptionCondition.TWO_POLICIES: compared_policies(run.manifest())}
        refuse_unused(given_options(arguments), "this run", conditions)
        records = unblinded(run, read_run(run), early=arguments.unblind)
        is_robot_run = not any(record.question for record in records)
        refuse_unused(given_options(arguments), "a run of questions", {OptionCondition.ROBOT_SUITE: is_robot_run})
        if arguments.show:
            shown = [record for record in records if fnmatchcase(record.id, arguments.show)]
            if not shown:
                raise Refused(f"No episode's id matches '{arguments.show}'. One is {records[0].id}.")
            render_videos(run, shown)
        return publish_and_print(run, records, arguments.videos)
