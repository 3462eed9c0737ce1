"""Three players in turn spin 5, 10, …, 100 once or twice. Over 100 scores 0, and ties share."""

from evo import Die, game

SEATS = ["first", "second", "third"]


@game(seats=SEATS)
def wheel(deal, ask):
    scores = []
    for seat in SEATS:
        total, best = 5 * deal(Die(20)), max(scores, default=0)
        if ask(seat, "spin", ["spin", "stay"], sees=total, knows={"best": best}) == "spin":
            total += 5 * deal(Die(20))
        scores.append(total if total <= 100 else 0)
    wins = [score == max(scores) for score in scores]
    return [win / sum(wins) for win in wins]
