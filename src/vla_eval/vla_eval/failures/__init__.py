"""Failure analysis: why an episode failed, from the ground truth in its bag."""
