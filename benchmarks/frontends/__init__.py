"""Runs a workload in nn-mlir or in another framework."""
