# One request to a language model. It never holds a key.
string model
uint32 prompt_tokens      # 0 if the reply came from the cache
uint32 completion_tokens
float64 latency           # s, with the waits between tries
bool cached
string reply
string problem            # why the reply was sent back, or why there was none
