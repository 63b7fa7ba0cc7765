"""`vsarena` has random layouts. After a colon come `public`, `held_out` or `live`."""

import numpy as np

from vla_arena_core import layouts
from vla_arena_core.layouts import HELD_OUT, CubeLayout
from vla_arena_core.rules import GRACE_TICKS, INSTRUCTION, TRACKS
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, Suite

LIVE = "vsarena:live"
SHAPES = {"vsarena": (1, 200), "vsarena:public": (1, 1), "vsarena:held_out": (len(HELD_OUT), 25), LIVE: (1, 1)}


def load(name: str) -> Suite:
    if name not in SHAPES:
        raise Refused(f"'{name}' is not a suite. Choose from {', '.join(SHAPES)}.")
    tasks, episodes = SHAPES[name]
    longest = max((track.length + GRACE_TICKS) // track.ticks for track in TRACKS.values())
    return Suite(
        name,
        robot="vsarena",
        instructions=(INSTRUCTION,) * tasks,
        max_steps=2 * longest + 2,  # the harness ends a match sooner, even one with a control episode
        episodes=episodes,
        seed=0,
        settling=60.0,  # until it does
        mission="any",
        has_depth=False,
        state_options={"mode": "state"},
    )


def layout_for(setup: EpisodeSetup) -> CubeLayout:
    seed = int(np.random.SeedSequence([setup.seed, setup.task, setup.episode]).generate_state(1)[0])
    kind = setup.suite.partition(":")[2] or "random"
    return layouts.layout_of(kind, seed - seed % len(HELD_OUT) + setup.task)
