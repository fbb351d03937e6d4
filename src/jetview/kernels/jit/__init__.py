"""The numba kernels, and the machine code that they are kept as."""
