"""Goofspiel, in which every step is a simultaneous move. Its value is 0, and its play is mixed.

evo run examples/states/goofspiel.py --rule cards=6
"""

from evo import Die, Next, game


@game(seats=["ann", "bob"], start=lambda cards: (frozenset(range(1, cards + 1)),) * 3)
def goofspiel(deal, ask, state, *, cards: int = 4):
    """Both bid a card for a prize that is turned up at random. The higher bid takes its points."""
    anns, bobs, prizes = state
    prize = sorted(prizes)[deal(Die(len(prizes))) - 1]
    ann = ask("ann", "bid", sorted(anns), sees=prize)
    bob = ask("bob", "bid", sorted(bobs), sees=prize)
    lead = prize * ((ann > bob) - (ann < bob))
    if len(prizes) == 1:
        return lead, -lead
    return Next((anns - {ann}, bobs - {bob}, prizes - {prize}), (lead, -lead))
