string SEEN=seen        # the frames that it cites, or the robot's own records, show it
string GUESSED=guessed  # nothing that was looked at does

builtin_interfaces/Time stamp
string text
string basis
int32 choice                            # its index, or -1 for free text
float64[] likelihoods                   # of the choices
sensor_msgs/CompressedImage[] evidence  # the frames that it cites; frame_id names each
AnswerStep[] steps
string[] notes                          # what the reasoner did on the way
sensor_msgs/CompressedImage map         # with the path and frontiers, if it explored
sensor_msgs/CompressedImage last_view
ModelCall[] calls
