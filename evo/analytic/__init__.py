"""Known equilibria. Only the comparison and named strategies may use them."""
