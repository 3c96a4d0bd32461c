"""A folder that checks and times compiled code on a machine that has only a GPU and PyTorch."""
