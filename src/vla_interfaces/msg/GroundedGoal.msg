# One thing to do, as data. Objects are given by their names in the scene.
string PUT=put
string PUSH=push
string GIVE=give        # to a person
string HOLD=hold
string OPERATE=operate  # a drawer, door or knob
string HOVER=hover
string WAVE=wave
string GO_HOME=go_home

string action
string[] objects         # one for OPERATE and HOVER; none for WAVE and GO_HOME
bool every               # with PUT, PUSH and GIVE: all of the objects, and not just one of them
Destination destination  # with PUT and PUSH
string state             # with OPERATE: open, closed, on or off
float64 height           # with HOVER: m above the object's top
string[] avoiding        # the hand keeps its distance from these
bool slowly
string[] left_alone      # these must stay where they are
