"""Liar's dice with one die each: bid ever higher on what both show. The top face is wild."""

from evo import Die, game

SEATS = ["first", "second"]


@game(seats=SEATS, deal=lambda faces: [Die(faces)] * 2, limits={"faces": (2, 6)})
def liars_dice(deal, ask, *, faces: int = 6):
    higher = [(count, face) for count in (1, 2) for face in range(1, faces + 1)]
    bids, turn = [], 0
    while True:
        options = [*higher, "liar"] if bids else higher
        bid = ask(SEATS[turn], "bid", options, sees=deal[turn], knows=bids)
        if bid == "liar":
            break
        bids.append(bid)
        higher, turn = higher[higher.index(bid) + 1 :], 1 - turn
    count, face = bids[-1]
    lied = sum(die in (face, faces) for die in deal) < count
    return (1, -1) if lied == (turn == 0) else (-1, 1)
