"""Leduc poker: six cards, an ante of 1, and two rounds of bets with a shared card between them."""

from evo import Deck, game

SEATS = ["first", "second"]


@game(seats=SEATS, deal=[Deck(3, suits=2, draws=3)])
def leduc_poker(deal, ask):
    *hands, board = deal
    paid, bets = [1, 1], []
    for stake, shown in ((2, "hidden"), (4, board)):
        turn = moves = raises = 0
        while moves < 2 or paid[0] != paid[1]:
            options = ["fold", "call"] if paid[0] != paid[1] else ["check"]
            options += ["raise"] * (raises < 2)
            facts = {"board": shown, "bets": " ".join(bets)}
            bets.append(ask(SEATS[turn], "bet", options, sees=hands[turn], knows=facts))
            if bets[-1] == "fold":
                return (paid[1], -paid[1]) if turn else (-paid[0], paid[0])
            raises += bets[-1] == "raise"
            paid[turn] = paid[1 - turn] + stake * (bets[-1] == "raise")
            turn, moves = 1 - turn, moves + 1
    mine, yours = ((hand == board, hand) for hand in hands)  # a pair beats a high card
    won = paid[0] * ((mine > yours) - (mine < yours))
    return won, -won
