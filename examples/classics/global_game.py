"""A global game: investing pays the unknown state less 1, and 1 more if the other invests too."""

from evo import Known, Normal, game

SEATS = ["first", "second"]


@game(seats=SEATS, symmetric=True, known=Known(strategies=("threshold:1/2",) * 2))
def global_game(deal, ask):
    state = deal(Normal(0.5, 1))
    first, second = (
        ask(seat, "invest", ["wait", "invest"], sees=state + deal(Normal(0, 0.5))) == "invest"
        for seat in SEATS
    )
    return first * (state - 1 + second), second * (state - 1 + first)
