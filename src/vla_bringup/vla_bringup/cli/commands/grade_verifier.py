"""`vla grade-verifier`: a verifier's error rates, on desk scenes whose true outcomes are known."""

from argparse import Namespace
from contextlib import ExitStack, closing
from itertools import islice

from tqdm import tqdm

from sim_bridges.desk.verifier_cases import labelled_cases
from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.missions import MissionRole, select_mission_folder
from vla_bringup.graphs.run_location import choose_run_folder
from vla_bringup.options import OptionCondition, refuse_unused
from vla_core import plugins
from vla_core.mission import Brief
from vla_core.models.client import ModelClient
from vla_core.suite import load_suite
from vla_eval.verifier_grading import grade, grade_lines, summarise_grades
from vla_runs.output_folder import require_empty
from vla_voxposer.skill import perform


def grade_verifier(arguments: Namespace) -> int:
    settings = robot_settings(arguments)
    config_file = ConfigFile.read(settings.config)
    seed = load_suite("desk_cleanup").setup(0, 0, settings.seed or 0).seed  # refuses a seed out of range
    role = MissionRole.verifier(settings, config_file, select_mission_folder(settings, config_file, "desk"))
    need_a_model = (OptionCondition.MAIN_MODEL, OptionCondition.ANY_MODEL, OptionCondition.PROMPT)
    refuse_unused(settings.given, f"the verifier {role.plugin}", dict.fromkeys(need_a_model, role.model))
    out = choose_run_folder(settings, config_file, "verifier")
    require_empty(out.path)
    interrupted = catch_interrupts()
    results = []
    with ExitStack() as stack:
        model = stack.enter_context(closing(ModelClient(role.model))) if role.model else None
        verifier = plugins.load("verifier", role.plugin)(Brief(prompt=role.prompt, model=model))
        all_cases = stack.enter_context(closing(labelled_cases(perform, seed)))
        cases = islice(all_cases, arguments.cases)
        try:
            for result in tqdm(grade(verifier, model, cases, out, interrupted), total=arguments.cases, unit="case"):
                results.append(result)
        finally:  # model calls cost money, so partial results are kept too
            if results:
                summary = {**role.manifest_settings("verifier"), "seed": seed, **summarise_grades(results)}
                out.write_json("summary.json", summary)
                print(f"Verdicts by: {role.author}.", *grade_lines(summary), f"Cases and frames: {out.path}", sep="\n")
    return 1 if any(result.error for result in results) else 0
