uint8 RECORDING=0
uint8 CLOSED=1
uint8 FAILED=2

string id
uint8 state
uint32 written         # the robot's messages so far
string message         # why it failed
