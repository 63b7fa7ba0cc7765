"""SimplerEnv and ManiSkill 3, each in a worker process of its own."""
