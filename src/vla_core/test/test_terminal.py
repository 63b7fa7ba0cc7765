import os
import subprocess
import sys

PROGRAM = r"""
import subprocess, sys
from tqdm import tqdm
from vla_core.terminal import relayed_stderr, sanitize_output
sanitize_output()
print("pen\x1b]0;title\x07 \x9b2J\rcup\u202e\tcafé hf_Zk39sLq0Pw")
with relayed_stderr() as file:
    subprocess.run(["printf", r"\033[2J hf_Zk39sLq0Pw\n"], stdout=file)
for _ in tqdm(range(2), desc="\x1b[31m", mininterval=0):
    pass
"""


def test_output_holds_no_control_character_or_key_but_a_progress_bar_still_redraws():
    environment = os.environ | {"HF_TOKEN": "hf_Zk39sLq0Pw", "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, check=True)
    assert done.stdout.decode() == "pen\\x1b]0;title\\x07 \\x9b2J\\rcup\\u202e\tcafé ***\n"
    assert done.stderr.startswith(b"\\x1b[2J ***\n")
    assert done.stderr.count(b"\r\\x1b[31m") >= 3
    assert b"\x1b" not in done.stderr
