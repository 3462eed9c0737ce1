"""Figures and HTML pages. They are made from results alone, and know no game."""
