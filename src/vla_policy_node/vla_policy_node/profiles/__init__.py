"""Policy profiles: their schema, their resolution, and their compatibility with a model and a robot."""
