"""Games with a state, also called stochastic or Markov games (Shapley, 1953).

The states are listed if there are few enough. They are then solved from the last to the first, by
policy iteration (Howard, 1960) wherever they form a cycle. Any such game can be simulated.
"""
