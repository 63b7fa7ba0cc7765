"""The recorder node, metrics, sweeps and reports."""
