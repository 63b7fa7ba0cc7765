"""Inter-process communication: worker processes, their wire format, and shared frame buffers."""
