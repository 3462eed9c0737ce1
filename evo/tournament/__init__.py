"""Round-robin kernels, standings and ratings."""
