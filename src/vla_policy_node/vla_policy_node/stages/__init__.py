"""The conversions on either side of a model: robot to canonical, canonical to model, and model to robot."""
