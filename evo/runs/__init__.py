"""Plan a run, take it through its stages, and judge it."""
