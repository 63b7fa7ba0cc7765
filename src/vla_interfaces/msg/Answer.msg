builtin_interfaces/Time stamp
string text
int32 choice                            # its index, or -1 for free text
float64[] likelihoods                   # of the choices
sensor_msgs/CompressedImage[] evidence  # the frames that it cites; frame_id names each
AnswerStep[] steps
string[] notes                          # what the reasoner did on the way
sensor_msgs/CompressedImage map         # with the path and frontiers, if it explored
sensor_msgs/CompressedImage last_view
ModelCall[] calls
