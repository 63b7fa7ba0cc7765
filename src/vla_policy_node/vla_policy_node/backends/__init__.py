"""Model back ends: a checkpoint or a plug-in in a worker process, a policy server, or the replay of a bag."""
