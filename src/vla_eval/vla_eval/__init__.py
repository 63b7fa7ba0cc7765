"""Records episodes, runs sweeps, and turns bags into metrics and reports."""
