"""Runs programs, times them, and checks that they agree."""
