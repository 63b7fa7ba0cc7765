"""Episode ids: `<suite>-t<task>-e<episode>`, and then `-s<seed>` for each seed of a run but its first."""

import re
from pathlib import Path

from vla_core.suite import EpisodeSetup

MAX_SUITE_NAME_LENGTH = 150  # an episode's id is a file name
EPISODE_ID_PATTERN = re.compile(r"(?P<suite>.+)-t(?P<task>\d+)-e(?P<episode>\d+)(?:-s(?P<seed>\d+))?")


def suite_in_id(suite: str) -> str:
    return re.sub(r"\W+", "_", Path(suite).stem, flags=re.ASCII)[:MAX_SUITE_NAME_LENGTH]


def episode_id(setup: EpisodeSetup, names_seed: bool = False) -> str:
    seed = f"-s{setup.seed}" if names_seed else ""
    return f"{suite_in_id(setup.suite)}-t{setup.task:02d}-e{setup.episode:03d}{seed}"


def without_seed(bag_id: str) -> str:
    parsed = EPISODE_ID_PATTERN.fullmatch(bag_id)
    return bag_id.removesuffix(f"-s{parsed['seed']}") if parsed else bag_id
