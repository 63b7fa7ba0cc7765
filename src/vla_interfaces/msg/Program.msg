# What VoxPoser made of an instruction.
builtin_interfaces/Time stamp
string instruction
string reader      # who read its words; empty for a step that came as data
string read_as     # the plain command that a model took them for
string author
string source      # empty if no program could be used
ModelCall[] calls  # the reader's and the author's
