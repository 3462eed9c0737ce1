"""Write Gambit's extensive-form files."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple


class Chance(NamedTuple):
    outcomes: Sequence[tuple[str, float]]


class Move(NamedTuple):
    player: int
    information: str
    """Moves with the same player and text cannot be told apart."""
    actions: Sequence[str]


class End(NamedTuple):
    payoffs: Sequence[float]


def format_efg(title: str, players: Sequence[str], nodes: Iterable[Chance | Move | End]) -> str:
    """The file for a tree whose `nodes` come in depth-first order."""
    lines = [
        f"EFG 2 R {gambit_string(title)} {{ {' '.join(map(gambit_string, players))} }}",
        '""',
        "",
    ]
    known: list[dict[str, int]] = [{} for _ in players]
    outcomes: dict[tuple[float, ...], int] = {}
    chances = 0
    for node in nodes:
        match node:
            case Chance():
                chances += 1
                lines.append(f'c "" {chances} "" {{ {_branches(node)} }} 0')
            case Move(player, information, actions):
                number = known[player].setdefault(information, len(known[player]) + 1)
                choices = " ".join(map(gambit_string, actions))
                lines.append(
                    f'p "" {player + 1} {number} {gambit_string(information)} {{ {choices} }} 0'
                )
            case End(payoffs):
                number = outcomes.setdefault(tuple(payoffs), len(outcomes) + 1)
                lines.append(f't "" {number} "" {{ {", ".join(map(_decimal, payoffs))} }}')
    return "\n".join([*lines, ""])


def _branches(node: Chance) -> str:
    """Gambit wants probabilities that add up to exactly one, so the largest takes the rounding."""
    chances = [Fraction(p).limit_denominator(10**9) for _, p in node.outcomes]
    if sum(chances) != 1:
        chances = [Fraction(round(p * 10**9), 10**9) for p in chances]
        chances[chances.index(max(chances))] += 1 - sum(chances)
    return " ".join(
        f"{gambit_string(name)} {p}" for (name, _), p in zip(node.outcomes, chances, strict=True)
    )


def _decimal(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def gambit_string(text: str) -> str:
    """Text in quotation marks. Readers disagree about escapes, so there are none."""
    return '"' + " ".join(text.split()).replace('"', "'").replace("\\", "/") + '"'
