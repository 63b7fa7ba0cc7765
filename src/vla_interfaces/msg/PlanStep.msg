string instruction
string completion_mode  # single or until_clear
string rationale
