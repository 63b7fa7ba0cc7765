# For the bag. No reasoner sees it.
builtin_interfaces/Time stamp
string id
string category
string scene
string text
string[] choices
string reference
ModelCall[] judge_calls
