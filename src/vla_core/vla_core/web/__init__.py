"""What the console and the arena share to serve a browser."""
