"""Configuration, stages, comparison, saving and resuming."""
