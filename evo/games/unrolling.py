"""Spell out a finite game's whole tree, deal by deal, for export."""

from collections.abc import Callable, Iterator

import jax
import numpy as np

from evo.formats.efg import Chance, End, Move
from evo.games.matrix import Matrix
from evo.rules import chance
from evo.rules.protocol import Game
from evo.rules.replay import Path as Actions
from evo.rules.replay import Script
from strategies.errors import InputError

MOST_LEAVES = 2**21

Node = Chance | Move | End


def nodes(game: Game, explored: Callable[[], Script] | None) -> Iterator[Node]:
    """The whole tree, depth first. Raises `InputError` at once if it is too large."""
    if isinstance(game.play, Matrix):
        return _matrix_nodes(game, game.play)
    deals = chance.count_deals(game.chance)
    if deals == np.inf:
        raise InputError(
            f"{game.name} has a continuous card, so it has no finite tree: "
            "export a .nfg, or use dice"
        )
    script = explored() if explored and deals <= MOST_LEAVES else None
    if script is None or deals * len(script.endings) > MOST_LEAVES:
        raise InputError(
            f"{game.name}'s tree has over {MOST_LEAVES:,} leaves: export a .nfg, or smaller rules"
        )
    return _tree_nodes(game, script)


def _matrix_nodes(game: Game, play: Matrix) -> Iterator[Node]:
    rows, columns = (seat.decisions[0].domain.actions for seat in game.seats)
    yield Move(0, "row", rows)
    for ours, theirs in zip(play.tables[0], play.tables[1].T, strict=True):
        yield Move(1, "column", columns)
        yield from map(End, zip(ours, theirs, strict=True))


def _tree_nodes(game: Game, script: Script) -> Iterator[Node]:
    """Chance deals one number at a time, and then the seats play."""
    deals, weights = chance.list_deals(game.chance)
    played = jax.device_get(script.play(deals, len(weights)))
    asked = {path: index for index, path in enumerate(script.questions)}
    ended = {path: index for index, path in enumerate(script.endings)}

    def play(deal: int, path: Actions, memory: tuple[str, ...]) -> Iterator[Node]:
        if path in ended:
            yield End([payoff[deal] for payoff in played.payoffs[ended[path]]])
            return
        question, index = script.questions[path], asked[path]
        facts = " ".join(question.facts).format(*(fact[deal] for fact in played.facts[index]))
        card = f"{float(played.cards[index][deal]):.12g}" if question.sees else ""
        # Other tools expect a seat to recall all that it saw and did, so here it does.
        knows = " ".join(filter(None, [memory[question.seat], question.name, card, facts]))
        yield Move(question.seat, knows, question.actions)
        for action, name in enumerate(question.actions):
            later = (*memory[: question.seat], f"{knows}: {name};", *memory[question.seat + 1 :])
            yield from play(deal, (*path, action), later)

    def dealing(rows: np.ndarray, number: int) -> Iterator[Node]:
        if number == len(deals):
            yield from play(rows[0], (), ("",) * len(game.seats))
            return
        branches = {int(v): rows[deals[number][rows] == v] for v in np.unique(deals[number][rows])}
        yield Chance(
            [(str(v), weights[part].sum() / weights[rows].sum()) for v, part in branches.items()]
        )
        for part in branches.values():
            yield from dealing(part, number + 1)

    return dealing(np.arange(len(weights)), 0)
