string topic
uint32 count
