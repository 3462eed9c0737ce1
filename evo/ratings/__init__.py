"""Elo, Nash averaging, α-Rank and fixation probabilities, each from a table of payoffs."""
