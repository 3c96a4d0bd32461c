"""The commands that count on the simulated device, and the bundles for a real one."""
