"""Polynomials, their integrals over polytopes, and algebraic numbers. Knows no game."""
