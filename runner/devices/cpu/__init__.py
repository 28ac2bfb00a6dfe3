"""The `cpu` device: compiles CUDA files as C++, and runs their grids on the host."""
