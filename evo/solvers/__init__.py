"""Exact methods that see only the game."""
