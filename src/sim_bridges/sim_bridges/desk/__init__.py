"""A MuJoCo Piper that cleans a desk."""
