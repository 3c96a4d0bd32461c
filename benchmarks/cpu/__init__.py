"""The commands that measure on a CPU."""
