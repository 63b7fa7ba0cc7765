"""Through the command line, with start-up."""

from bench import case, require, waves

from vla_policy_node.stand_in import serving

LINE = "Command line"
MODELS = "--model=m", "--judge-model=j"


def desk_run(bench, count, seed=0):
    """Made once, for the commands that read runs."""
    if not (run := bench.folder / f"desk-{count}-{seed}").exists():
        bench.vla("eval", "desk_skills", "--tasks=1", "--policy=voxposer", f"--episodes={count}", f"--out={run}")
    return run


@case("`--help`", LINE)
def helping(bench, _):
    return bench.vla("--help")


@case("`demo`", LINE)
def demo(bench, _):
    return bench.vla("demo")


@case("Mission", LINE, 2, "waves")
def mission(bench, count):
    return bench.vla("mission", waves(count))


@case("Sweep of desk missions", LINE, 2, "episodes")
def desk(bench, count):
    return bench.vla("eval", "desk_cleanup", "--policy=voxposer", f"--episodes={count}")


@case("Desk missions from cameras", LINE, 1, "episodes")
def vision(bench, count):
    require("VLA_MODELS_PYTHON", "`vla setup models`")
    return bench.vla("eval", "desk_skills", "--tasks=1", "--policy=voxposer", "--track=vision", f"--episodes={count}")


@case("LIBERO with VoxPoser", LINE, 5, "episodes")
def libero(bench, count):
    require("VLA_LIBERO_ASSETS", "`vla setup libero`")
    return bench.vla("eval", "libero_object", "--tasks=0", "--policy=voxposer", f"--episodes={count}")


@case("LIBERO with an openpi server", LINE, 2, "episodes")
def openpi(bench, count):
    require("VLA_LIBERO_ASSETS", "`vla setup libero`")
    with serving() as address:
        return bench.vla("eval", "libero_object", "--tasks=0", f"--policy={address}", f"--episodes={count}")


@case("SimplerEnv with VoxPoser", LINE, 2, "episodes")
def simpler(bench, count):
    require("VLA_SIMPLER_PYTHON", "SimplerEnv")
    return bench.vla("eval", "widowx_stack_cube", "--stand-in", "--policy=voxposer", f"--episodes={count}")


@case("A checkpoint on the desk", LINE, 2, "episodes")
def learned(bench, count):
    return bench.vla("eval", "desk_skills", "--tasks=1", f"--policy={bench.checkpoint}", f"--episodes={count}")


@case("VSArena", LINE, 20, "matches")
def arena(bench, count):
    return bench.vla("eval", "vsarena", "--policy=stacker", f"--episodes={count}")


@case("Questions, judged", LINE, 160, "questions")
def openeqa(bench, count):
    return bench.vla("eval", "openeqa", f"--questions={bench.questions(count)}", "--policy=blind", *MODELS)


@case("Exploring a house", LINE, 3, "steps")
def house(bench, count):
    return bench.vla("ask", "What is here?", "--house=1", "--policy=multi_frame", "--model=m", f"--max-steps={count}")


@case("A question about frames", LINE, 100, "frames")
def ask(bench, count):
    return bench.vla("ask", "What is here?", f"--frames={bench.frames(count)}", "--policy=multi_frame", "--model=m")


@case("`grade-verifier`", LINE, 8, "cases")
def grade(bench, count):
    return bench.vla("grade-verifier", f"--cases={count}")


@case("`score`", LINE, 10, "episodes")
def score(bench, count):
    return bench.vla("score", desk_run(bench, count))


@case("`compare`", LINE, 10, "episodes")
def compare(bench, count):
    return bench.vla("compare", *[desk_run(bench, count)] * 2)


@case("`export --to actions`", LINE, 10, "episodes")
def actions(bench, count):
    return bench.vla("export", desk_run(bench, count), "--to=actions", f"--out={bench.new()}")


@case("`export --to mp4`", LINE, 2, "episodes")
def films(bench, count):
    return bench.vla("export", desk_run(bench, count), "--to=mp4", f"--out={bench.new()}")


@case("`export --to lerobot`", LINE, 2, "episodes")
def data_set(bench, count):
    require("VLA_LEROBOT_PYTHON", "`vla setup lerobot`")
    return bench.vla("export", desk_run(bench, count), "--to=lerobot", "--size=128x96", f"--out={bench.new()}")


@case("`move home`, on the emulated Piper", LINE)
def move(bench, _):
    return bench.vla("move", "home", "--robot=piper_emulated")
