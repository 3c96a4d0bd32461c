"""A force field, from its training in PyTorch to molecular dynamics in C."""
