"""Races against PyTorch on a GPU, and the bundle that carries them and the compiler to one."""
