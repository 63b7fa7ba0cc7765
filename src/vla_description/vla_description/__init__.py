"""The Piper and the desk, described once and written as URDF or as a MuJoCo model."""
