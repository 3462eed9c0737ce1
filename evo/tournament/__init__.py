"""Round robins: their kernels, standings and notes."""
