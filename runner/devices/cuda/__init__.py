"""An NVIDIA GPU, through PyCUDA. Compiling and listing GPUs need no PyCUDA."""
