"""Spreadsheet and Gambit files."""
