"""Shape fitting: vessels, containers, solids and box decompositions from the points of one object."""
