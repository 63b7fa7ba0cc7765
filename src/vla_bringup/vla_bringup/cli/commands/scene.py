"""`vla scene`: a generated desk, written out as a scene file."""

from argparse import Namespace

import yaml

from sim_bridges.desk.scenes.generator import KIND_SETS, generate_desk
from sim_bridges.desk.suite import is_scene_file
from vla_core.config.files import write_atomically
from vla_core.status import Refused
from vla_core.suite import load_suite


def write_scene(arguments: Namespace) -> int:
    out = arguments.out.expanduser()
    if arguments.suite not in KIND_SETS:
        raise Refused(f"{arguments.suite} does not generate desks. Choose {' or '.join(KIND_SETS)}.")
    if not is_scene_file(str(out)):
        raise Refused(f"{out} must end in .yaml.")
    if out.exists():
        raise Refused(f"{out} exists already. Name a new file.")
    suite = load_suite(arguments.suite)
    setup = suite.setup(0, arguments.episode, suite.seed if arguments.seed is None else arguments.seed)
    description = generate_desk(setup.suite, setup.seed, setup.episode)
    heading = f"# {setup.suite}, seed {setup.seed}, episode {setup.episode}\n"
    try:
        write_atomically(
            out, (heading + yaml.safe_dump(description, sort_keys=False, default_flow_style=None)).encode()
        )
    except OSError as error:
        raise Refused(f"Cannot write {out}: {error.strerror}.") from None
    print(f"Wrote {out}. Its goal: {description['goals'][0]['instruction']}")
    return 0
