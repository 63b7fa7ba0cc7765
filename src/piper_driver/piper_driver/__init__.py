"""The AgileX Piper: its driver and guard, cameras, preflight and CAN emulator."""
