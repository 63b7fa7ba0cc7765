"""Question suites: their files, their judges and their scores."""
