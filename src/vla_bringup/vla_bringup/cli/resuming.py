"""Resuming: continuing the run in `--out` if its settings and its policy server are the same, or starting one."""

from collections.abc import Sequence
from contextlib import closing

from vla_core.cancellation import Cancellation
from vla_core.status import BadSetup, Fault, Refused
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.sweep import Sweep
from vla_policy_node.backends.factory import open_model
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.server_identity import FirstCall, IdentityEvidence, ServedModel
from vla_runs.run_folder import Manifest, RunFolder

SERVER_CHECK_TIMEOUT_S = 540.0  # the longest --policy-timeout: a new server may compile first_call
RESUMED_UNVERIFIED = "it was resumed on a policy server that could not be shown to hold the same model."


def start_or_resume(
    run: RunFolder, manifest: Manifest, jobs: Sequence[Job], canceled: Cancellation, attempts: int = 3
) -> Sweep:
    """The caller holds the lock of `run`. A finished run is checked too, but only its label may change."""
    run.require_compatible(manifest)
    sweep = Sweep(run, canceled, attempts)
    unfinished = bool(sweep.remaining(jobs))
    evidence = check_server(run, manifest, unfinished, canceled)
    stored = run.manifest()
    if unfinished or stored is None:
        run.start_or_resume(manifest)
        if evidence is IdentityEvidence.NONE:
            run.note_departure(RESUMED_UNVERIFIED)
    elif manifest.label not in ("", stored.label):
        run.write_manifest(stored.model_copy(update={"label": manifest.label}))
    return sweep


def check_server(
    run: RunFolder, manifest: Manifest, unfinished: bool, canceled: Cancellation
) -> IdentityEvidence | None:
    """Whether the policy server still holds the run's model. None if the run used no server, or needs none now."""
    first_call = FirstCall.read(run.path)
    if first_call is None:
        return None
    first_suite = next(iter((run.manifest() or manifest).by_suite))
    profile = Profile.parse(manifest.of_suite(first_suite).profile, "The run's profile")
    with closing(open_model(profile, "", SERVER_CHECK_TIMEOUT_S)) as model:
        assert isinstance(model, ServedModel)
        try:
            evidence = first_call.verify(model, canceled)
        except BadSetup as other_model:
            raise Refused(f"{run.path} cannot be resumed. {other_model}") from None
        except Fault as fault:
            if unfinished:
                raise Refused(f"{run.path} resumes only once its policy server answers. {fault}") from None
            print(f"These results are of the model that was served before. {fault}")
            return None
    print(evidence.value, flush=True)
    return evidence
