"""One file per method, each an init/step pair, and the driver that runs them."""
