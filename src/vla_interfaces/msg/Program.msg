# What VoxPoser made of an instruction.
builtin_interfaces/Time stamp
string instruction
string author
string source      # empty if no program could be used
ModelCall[] calls
