"""Programs: short Python texts that turn an instruction into sub-tasks. They run before anything moves."""
