"""Evolve strategies in tournaments, and certify the equilibrium they reach."""
