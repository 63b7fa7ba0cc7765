"""HM3D scenes, in the user's own habitat-sim."""
