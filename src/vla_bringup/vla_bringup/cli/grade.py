"""`vla grade-verifier`."""

from argparse import Namespace
from contextlib import ExitStack, closing
from itertools import islice

from tqdm import tqdm

from sim_bridges.desk.verifier_cases import labelled_cases
from vla_bringup.cli.common import catch_interrupts, settings_of
from vla_bringup.config_file import Config
from vla_bringup.graphs.missions import Role, folder_of
from vla_bringup.graphs.sim import run_folder
from vla_bringup.options import OptionCondition, refuse_unused
from vla_core import plugins
from vla_core.mission import Brief
from vla_core.models.client import ModelClient
from vla_core.suite import load_suite
from vla_eval.verifier_grading import grade, lines, summarise
from vla_runs.output_folder import require_empty
from vla_voxposer.skill import perform


def grade_verifier(arguments: Namespace) -> int:
    settings = settings_of(arguments)
    config, seed = Config.read(settings.config), load_suite("desk_cleanup").setup(0, 0, settings.seed or 0).seed
    role = Role.verifier(settings, config, folder_of(settings, config, "desk"))
    conditions = dict.fromkeys(
        (OptionCondition.MAIN_MODEL, OptionCondition.ANY_MODEL, OptionCondition.PROMPT), role.model
    )
    refuse_unused(settings.given, f"the verifier {role.plugin}", conditions)
    out = run_folder(settings, config, "verifier")
    require_empty(out.path)
    interrupted, results = catch_interrupts(), []
    with ExitStack() as stack:
        model = stack.enter_context(closing(ModelClient(role.model))) if role.model else None
        verifier = plugins.load("verifier", role.plugin)(Brief(prompt=role.prompt, model=model))
        cases = islice(stack.enter_context(closing(labelled_cases(perform, seed))), arguments.cases)
        try:
            for result in tqdm(grade(verifier, model, cases, out, interrupted), total=arguments.cases, unit="case"):
                results.append(result)
        finally:  # what has been paid for is kept
            if results:
                summary = {**role.facts("verifier"), "seed": seed, **summarise(results)}
                out.write_json("summary.json", summary)
                print(f"Verdicts by: {role.author}.", *lines(summary), f"Cases and frames: {out.path}", sep="\n")
    return 1 if any(result.error for result in results) else 0
