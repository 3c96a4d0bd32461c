"""Compiles and calls a captured computation, and gives it a place in autograd."""
