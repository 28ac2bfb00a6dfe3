"""Turns CUDA files, as people have them, into what either device's compiler can take."""

from runner.devices.source.layout import prepare
from runner.devices.source.messages import compiler_words, kernel_fault, kernel_names, symbol_fault

__all__ = ["compiler_words", "kernel_fault", "kernel_names", "prepare", "symbol_fault"]
