"""MCP servers with VLAPilot's tools. They hold no logic of their own: each is a client of the graph."""
