"""Pig, the dice game, as a game with a state."""

from typing import Any

from evo.core.chance import Die
from evo.engines.rulebook import Rulebook, game
from evo.tracing.questions import Ask
from evo.tracing.steps import Next

SEATS = ("first", "second")


@game(seats=SEATS, start=(0, 0, 0, 0), limits={"goal": (2, 10_000), "faces": (2, 100)})
def pig(
    deal: Any, ask: Ask, state: tuple[int, int, int, int], *, goal: int = 100, faces: int = 6
) -> Next | tuple[int, int]:
    """Roll for points, or hold to bank them. A 1 loses the turn's points. First to the goal."""
    turn, mine, yours, points = state
    if ask(SEATS[turn], "go", ("roll", "hold"), sees=points, within=(0, goal - 1)) == "hold":
        return Next((1 - turn, yours, mine + points, 0))
    die = deal(Die(faces))
    if die == 1:
        return Next((1 - turn, yours, mine, 0))
    if mine + points + die >= goal:
        return (1, 0) if turn == 0 else (0, 1)
    return Next((turn, mine, yours, points + die))


RULEBOOK = Rulebook(pig, "pig")
