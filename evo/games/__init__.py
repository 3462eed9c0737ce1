"""The built-in games, and a payoff table as a game."""
