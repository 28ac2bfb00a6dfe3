"""Checked, timed and remembered sweeps over CUDA kernels."""
