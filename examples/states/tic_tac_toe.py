"""Tic-tac-toe, whose state is the board as text. With best play it is a draw.

evo run examples/states/tic_tac_toe.py --out runs/tic-tac-toe
evo evaluate examples/states/tic_tac_toe.py runs/tic-tac-toe --state "x...o...x"
"""

from evo import Next, game

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@game(seats=["x", "o"], start="." * 9)
def tic_tac_toe(deal, ask, board):
    """Mark the squares 0 to 8 in turn. Three in a line win."""
    empty = [square for square, mark in enumerate(board) if mark == "."]
    mark = "x" if len(empty) % 2 else "o"
    square = ask(mark, "square", empty)
    board = board[:square] + mark + board[square + 1 :]
    if any(board[a] == board[b] == board[c] == mark for a, b, c in LINES):
        return (1, -1) if mark == "x" else (-1, 1)
    return Next(board) if "." in board else (0, 0)
