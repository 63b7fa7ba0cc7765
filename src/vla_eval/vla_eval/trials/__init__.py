"""Trials on a real arm: a person lays each scene out, starts the policy and judges the result."""
