"""Figures and the HTML page. They are made from saved data alone, and know no game."""
