"""The AgileX Piper: its driver and safety monitor, cameras, preflight checks and CAN emulator."""
