"""Writing one output for each episode, with a progress bar, so that a bad bag costs only its own."""

import sys
from collections.abc import Callable, Sequence

from tqdm import tqdm

from vla_core.status import BadSetup, Fault, Refused


def write_each_episode(episode_ids: Sequence[str], write: Callable[[str], None]) -> int:
    """Returns how many were written."""
    written = 0
    for episode_id in tqdm(episode_ids, unit="episode", delay=1):
        try:
            write(episode_id)
            written += 1
        except BadSetup:
            raise
        except (Fault, Refused) as problem:
            tqdm.write(f"{episode_id} is left out. {problem}", file=sys.stderr)
    return written
