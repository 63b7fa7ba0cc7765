"""VSArena's suites: `vsarena`, with random layouts, and `vsarena:public`, `:held_out` and `:live`."""

import numpy as np

from vla_arena_core import layouts
from vla_arena_core.layouts import HELD_OUT_POSITIONS, CubeLayout
from vla_arena_core.rules import GRACE_TICKS, INSTRUCTION, TRACKS
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, Suite

LIVE_SUITE = "vsarena:live"
SUITE_SIZES = {  # tasks, and episodes of each
    "vsarena": (1, 200),
    "vsarena:public": (1, 1),
    "vsarena:held_out": (len(HELD_OUT_POSITIONS), 25),
    LIVE_SUITE: (1, 1),
}


def load(name: str) -> Suite:
    if name not in SUITE_SIZES:
        raise Refused(f"'{name}' is not a suite. Choose from {', '.join(SUITE_SIZES)}.")
    tasks, episodes = SUITE_SIZES[name]
    longest_match_steps = max((track.length + GRACE_TICKS) // track.ticks for track in TRACKS.values())
    return Suite(
        name,
        robot="vsarena",
        instructions=(INSTRUCTION,) * tasks,
        max_steps=2 * longest_match_steps + 2,  # the harness ends a match sooner, even one with a control episode
        episodes=episodes,
        seed=0,
        settling=60.0,  # the arm holds until the harness ends the match
        mission="any",
        has_depth=False,
        state_options={"mode": "state"},
    )


def layout_for(setup: EpisodeSetup) -> CubeLayout:
    seed = int(np.random.SeedSequence([setup.seed, setup.task, setup.episode]).generate_state(1)[0])
    kind = setup.suite.partition(":")[2] or "random"
    # The seed's remainder selects a held-out layout, so it is replaced by the task's index.
    return layouts.layout_of(kind, seed - seed % len(HELD_OUT_POSITIONS) + setup.task)
