"""Compiled payoffs for a game that is a state graph, with its deals summed out once.

Where every seat recalls its own play, the game becomes the sparse payoff matrix of the sequence
form (von Stengel, 1996), or a sparse tensor for three seats or more. A whole round robin is then
one sparse and one dense product. Any other graph is evaluated by compiled passes over its states.
"""
