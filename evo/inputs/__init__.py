"""From what a user names to games, strategies and settings."""
