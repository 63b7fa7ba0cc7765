"""`python benchmarks/interfaces [WORD…]`: wall time of every feature through every interface, at two sizes.

Words choose the rows that hold them all. The second size is ten times the first. Rows that need a part which is not set
up, or `--checkpoint`, are passed over. Language models are stand-ins that answer at once, so what is timed is ours.
"""

import os
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import commands  # noqa: F401  each of these adds its cases
import servers  # noqa: F401
from bench import CASES, Absent, Bench

from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import GraphSettings
from vla_core.models.stand_in import serving


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--checkpoint", type=Path, help="for task 1 of desk_skills, as docs/training.md makes it")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, serving(lambda body: "3") as url:
        os.environ.update(network_environment(GraphSettings()), OPENAI_BASE_URL=url)
        bench = Bench(Path(folder), arguments.checkpoint and arguments.checkpoint.resolve())
        print("| Feature | Through | Size | Seconds | At ten times the size |\n|---|---|---|---|---|")
        for feature, interface, size, unit, case in CASES:
            if not all(word.casefold() in f"{feature} {interface}".casefold() for word in arguments.words):
                continue
            try:
                times = [f"{case(bench, count):.3g}" for count in ((size, 10 * size) if unit else (size,))]
            except Absent as absent:
                times = [f"needs {absent}"]
            print(
                "", feature, interface, f"{size} {unit}" if unit else "", *[*times, ""][:2], "", sep=" | ", flush=True
            )


if __name__ == "__main__":
    main()
