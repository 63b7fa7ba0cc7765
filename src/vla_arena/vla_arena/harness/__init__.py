"""The harness that `vla arena serve` runs."""
