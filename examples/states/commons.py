"""A prisoner's dilemma in which defection degrades the environment for the next round.

It follows Hilbe, Šimsa, Chatterjee and Nowak (2018). The state is the last round's two moves. Each
seat sees them as a number: 1 if both cooperated, 2 if only it did, 3 if only the other did, and 4
if neither did. So a table of four chances is a memory-one strategy.

    evo tournament examples/states/commons.py table:1,0,0,1 table:1,0,1,0 table:1 table:0
"""

from evo import Next, game

MOVES = ["cooperate", "defect"]


@game(seats=["row", "column"], start=(0, 0), discount=lambda patience: patience)
def commons(deal, ask, state, *, rich: float = 2.0, poor: float = 1.2, patience: float = 0.95):
    """Cooperating costs 1. It gives the other more after mutual cooperation than otherwise."""
    row_before, column_before = state
    row = MOVES.index(ask("row", "move", MOVES, sees=1 + 2 * row_before + column_before))
    column = MOVES.index(ask("column", "move", MOVES, sees=1 + 2 * column_before + row_before))
    benefit = rich if state == (0, 0) else poor
    payoffs = benefit * (1 - column) - (1 - row), benefit * (1 - row) - (1 - column)
    return Next((row, column), payoffs)
