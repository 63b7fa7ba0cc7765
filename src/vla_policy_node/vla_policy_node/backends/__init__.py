"""What predicts: a checkpoint in a worker, a server, or a bag."""
