"""Spell out a finite game's whole tree, deal by deal, for export."""

from collections.abc import Callable, Iterator

import numpy as np

from evo.formats.efg import Chance, End, Move
from evo.games.matrix import Matrix
from evo.rules import chance
from evo.rules.outline import Stop
from evo.rules.protocol import Game
from evo.rules.samples import Sample
from evo.rules.tree import Tree
from strategies.errors import InputError

MOST_LEAVES = 2**21

Node = Chance | Move | End


def nodes(game: Game, from_rules: Callable[[], Game] | None) -> Iterator[Node]:
    """The whole tree, depth first. Raises `InputError` at once if it is too large.

    `from_rules` builds the game with its tree, if it is played without one.
    """
    if isinstance(game.play, Matrix):
        return _matrix_nodes(game, game.play)
    if not all(map(chance.is_finite, game.chance)):
        raise InputError(
            f"{game.name} has a continuous card, so it has no finite tree: "
            "export a .nfg, or use dice"
        )
    deals = chance.count_deals(game.chance)
    tree = from_rules().play if from_rules and deals <= MOST_LEAVES else None
    if not isinstance(tree, Tree) or deals * len(tree.endings) > MOST_LEAVES:
        raise InputError(
            f"{game.name}'s tree has over {MOST_LEAVES:,} leaves: export a .nfg, or smaller rules"
        )
    return _tree_nodes(tree)


def _matrix_nodes(game: Game, play: Matrix) -> Iterator[Node]:
    rows, columns = (seat.decisions[0].domain.actions for seat in game.seats)
    yield Move(0, "row", rows)
    for ours, theirs in zip(play.tables[0], play.tables[1].T, strict=True):
        yield Move(1, "column", columns)
        yield from map(End, zip(ours, theirs, strict=True))


def _tree_nodes(tree: Tree) -> Iterator[Node]:
    """Chance deals one number at a time, and then the seats play."""
    deals, weights = chance.list_deals(tree.terms.sources)
    value = Sample.of(tree.terms, deals, weights).values

    def play(deal: int, stop: Stop, memory: tuple[str, ...]) -> Iterator[Node]:
        while stop.conditions:
            stop = stop.children[[value(case)[deal] for case in stop.conditions].index(True)]
        if (question := stop.question) is None:
            yield End([value(payoff)[deal] for payoff in stop.payoffs])
            return
        facts = " ".join(question.knowing(value(fact)[deal] for fact in question.facts))
        card = f"{float(value(question.seen)[deal]):.12g}" if question.seen else ""
        # Other tools expect a seat to recall all that it saw and did, so here it does.
        knows = " ".join(filter(None, [memory[question.seat], question.name, card, facts]))
        yield Move(question.seat, knows, question.actions)
        for name, child in zip(question.actions, stop.children, strict=True):
            later = (*memory[: question.seat], f"{knows}: {name};", *memory[question.seat + 1 :])
            yield from play(deal, child, later)

    def dealing(rows: np.ndarray, number: int) -> Iterator[Node]:
        if number == len(deals):
            yield from play(rows[0], tree.root, ("",) * len(tree.seats))
            return
        branches = {int(v): rows[deals[number][rows] == v] for v in np.unique(deals[number][rows])}
        yield Chance(
            [(str(v), weights[part].sum() / weights[rows].sum()) for v, part in branches.items()]
        )
        for part in branches.values():
            yield from dealing(part, number + 1)

    return dealing(np.arange(len(weights)), 0)
