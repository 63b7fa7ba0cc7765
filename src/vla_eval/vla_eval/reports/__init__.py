"""The HTML report, with its videos and plots."""
