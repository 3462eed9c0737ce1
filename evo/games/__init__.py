"""The game protocol, and one file of rules per game."""
