"""Keep your number or swap it for a fresh one, unseen. The higher number wins."""

from evo import Known, Uniform, game

GOLDEN = (5**0.5 - 1) / 2


@game(
    seats=["first", "second"],
    deal=[Uniform()] * 4,
    symmetric=True,
    known=Known(strategies=(f"threshold:{GOLDEN}",) * 2, values=(0.5, 0.5)),
)
def draw_or_stand(deal, ask):
    def final(seat, held, fresh):
        return fresh if ask(seat, "draw", ["redraw", "stand"], sees=held) == "redraw" else held

    first, second = final("first", *deal[:2]), final("second", *deal[2:])
    return first > second, first <= second
