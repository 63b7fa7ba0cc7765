"""`vla eval openeqa --policy blind`, at an endpoint that takes 200 ms for each answer and each mark.

The whole file runs with a kill on the way, and its LLM-Match is checked against the marks that the endpoint gave.
Asking in turn is timed on the first scenes alone, less the start-up.
"""

import json
import os
import re
import subprocess
import sys
import time
import zlib
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from vla_core.models.stand_in import serving


def mark_of(question):
    return zlib.crc32(question.strip().encode()) % 5 + 1


def answer(body):
    time.sleep(0.2)
    if body["model"] != "judge":
        return "A guess."
    return str(mark_of(re.match(r"Question: (.*?)\nReference", body["messages"][-1]["content"][0]["text"], re.S)[1]))


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    file = parser.parse_args().questions.resolve()
    entries = json.loads(file.read_text())
    with serving(answer) as url, TemporaryDirectory() as folder:

        def start(out, *options):
            command = [
                sys.executable,
                "-m",
                "vla_bringup.cli",
                "eval",
                "openeqa",
                f"--questions={file}",
                "--policy=blind",
            ]
            command += ["--model=m", "--judge-model=judge", f"--out={folder}/{out}", *options]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            return subprocess.Popen(command, env=os.environ | {"OPENAI_BASE_URL": url}, **quiet)

        def timed(out, *options):
            began = time.perf_counter()
            assert start(out, *options).wait() == 0
            return time.perf_counter() - began, json.loads(Path(folder, out, "summary.json").read_text())

        whole, _ = timed("whole")
        (one, _), (some, few) = timed("one", "--tasks=0", "--episodes=1"), timed("some", "--tasks=0-3", "--workers=1")
        in_turn = one + (some - one) / (few["episodes"] - 1) * (len(entries) - 1)
        print(f"{len(entries)} questions: {whole:.0f} s, against {in_turn:.0f} s in turn: {in_turn / whole:.1f} times")
        killed = start("killed")
        time.sleep(whole / 2)
        killed.kill()
        killed.wait()
        _, summary = timed("killed")
    by_hand = sum(25 * (mark_of(entry["question"]) - 1) for entry in entries) / len(entries)
    print(f"After a kill: {summary['episodes']} marked, LLM-Match {summary['llm_match']:.6f}; by hand {by_hand:.6f}")


if __name__ == "__main__":
    main()
