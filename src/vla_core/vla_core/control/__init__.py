"""The safety path: the guard, the lease, the command queue and the controller that steps a robot."""
