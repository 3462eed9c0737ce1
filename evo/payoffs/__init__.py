"""Exact, sampled and smoothed payoffs, and best responses."""
