"""The commands of `vla`. Standard library only: `vla --help` reads this before anything is installed."""

SUMMARIES: dict[str, str] = {
    "demo": "clean the simulated desk and write a report",
    "mission": "run one mission from a goal in words",
    "eval": "score a policy on a suite of tasks",
    "score": "compute a run's metrics again from its bags",
    "compare": "test whether one run beats another on the same episodes",
    "export": "convert a run's bags to another format",
    "record": "collect demonstrations by teleoperation",
    "train": "run lerobot-train, with its own options",
    "serve": "serve a policy to remote robots and many workers",
    "probe": "explain why a learned policy's score is low",
    "grade-verifier": "measure a verifier's false-done and missed-done rates",
    "mcp": "serve the planner or the arm to an MCP client",
    "arena": "run a VSArena-compatible harness and its studio; manage its keys",
    "move": "move the Piper to a posture or a position, clear of obstacles",
    "doctor": "check SimplerEnv, and the Piper and its cameras, moving nothing",
    "calibrate": "find where the Piper's cameras are, from a printed board",
    "up": "start a graph and leave it running",
    "setup": "set the workspace up, or an optional part of it",
    "env": "print shell lines that activate the workspace",
    "test": "run lint, type checks and every test",
}
