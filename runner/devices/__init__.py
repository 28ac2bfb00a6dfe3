"""Compile, allocate, copy, launch and time: one interface for a GPU and for the host."""
