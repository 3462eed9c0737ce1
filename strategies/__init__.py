"""Strategies as curves over a card, their families and their text form. Knows no game."""
