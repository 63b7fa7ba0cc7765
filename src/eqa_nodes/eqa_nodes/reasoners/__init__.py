"""Reasoners: the methods of answering. Each is registered as a `Reasoner` under `vla.reasoners`."""
