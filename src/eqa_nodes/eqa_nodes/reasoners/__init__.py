"""Ways to answer. Each registers a `Reasoner` under `vla.reasoners`."""
