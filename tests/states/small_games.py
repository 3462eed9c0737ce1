"""Small games with a state, which the tests of this folder share."""

from pathlib import Path

from evo import Die, Next, game

EXAMPLES = Path(__file__).parents[2] / "examples" / "states"
SEATS = ["first", "second"]


@game(seats=SEATS, start=(0, 0, 0, 0))
def piglet(deal, ask, state, *, goal: int = 2):
    turn, mine, yours, points = state
    if ask(SEATS[turn], "go", ["flip", "hold"], sees=points) == "hold":
        return Next((1 - turn, yours, mine + points, 0))
    if deal(Die(2)) == 1:
        return Next((1 - turn, yours, mine, 0))
    if mine + points + 1 >= goal:
        return (1, 0) if turn == 0 else (0, 1)
    return Next((turn, mine, yours, points + 1))


@game(seats=["player"], start=0)
def one_turn(deal, ask, points):
    """One turn of Pig, for its points. The best rule rolls below 20, and is worth 8.1418."""
    if ask("player", "go", ["roll", "hold"], sees=points) == "hold":
        return points
    die = deal(Die(6))
    return 0 if die == 1 else Next(min(points + die, 40))


@game(seats=["row", "column"], start="rich", discount=0.9, symmetric=True)
def environment(deal, ask, state):
    row, column = (ask(seat, "move", [1, 0], knows=state) for seat in ("row", "column"))
    benefit = 2 if state == "rich" else 1.2
    return Next(
        "rich" if row and column else "poor", (benefit * column - row, benefit * row - column)
    )


@game(seats=["walker"], start=0)
def corridor(deal, ask, place):
    """Each step costs 1. Going on succeeds half of the time."""
    if ask("walker", "go", ["on", "back"], sees=place) == "back":
        return Next(max(place - 1, 0), -1)
    place += deal(Die(2)) - 1
    return -1 if place == 40 else Next(place, -1)


@game(seats=SEATS, start=(0, 0, 0, 0))
def wide_race(deal, ask, state):
    """Far too many states to list, but its step can be traced."""
    turns, first, second, luck = state
    luck = (luck * 6 + deal(Die(6))) % 1_000_003
    first += deal(Die(6)) if ask("first", "go", ["roll", "rest"], sees=turns) == "roll" else 2
    second += deal(Die(6)) if ask("second", "go", ["roll", "rest"], sees=turns) == "roll" else 2
    return (
        Next((turns + 1, first, second, luck)) if turns < 11 else (first - second, second - first)
    )


@game(seats=["player"], start="")
def diary(deal, ask, written):
    """Far too many states to list, and its step cannot be traced."""
    die = deal(Die(6))
    kept = ask("player", "keep", ["drop", "keep"], sees=die) == "keep"
    written += str(die) + "+-"[kept]
    paid = die - 3 if kept else 0
    return Next(written, paid) if len(written) < 24 else paid
