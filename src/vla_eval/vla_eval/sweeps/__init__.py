"""Sweeps: scheduling episodes on workers, each with a graph of its own."""
