"""Runs in files: our CSV and JSON, the T4 format, and Kernel Tuner's caches."""
