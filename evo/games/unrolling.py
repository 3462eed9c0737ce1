"""Spell out a finite game's whole tree, deal by deal, for export."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from evo.algebra.rationals import simplest
from evo.core import chance
from evo.core.game import Game
from evo.engines.sequence_form.tree import Tree
from evo.formats.efg import Chance, End, Move, Node
from evo.formats.table import PayoffTable
from evo.strategies.errors import InputError
from evo.tracing.game_tree import GameNode
from evo.tracing.samples import Sample, list_deals

MOST_LEAVES = 2**21


def nodes(game: Game, from_rules: Callable[[], Game] | None) -> Iterator[Node]:
    """Returns the tree's nodes, depth first. Raises `InputError` at once if it is too large.

    `from_rules` builds the game with its tree, if it is played without one.
    """
    if game.table is not None:
        return _matrix_nodes(game.table)
    if not all(map(chance.is_finite, game.chance)):
        raise InputError(
            f"{game.name} has a continuous card, so it has no finite tree: "
            "use dice, or export some strategies' table to .nfg"
        )
    deals = chance.count_deals(game.chance)
    tree = from_rules().play if from_rules and deals <= MOST_LEAVES else None
    if not isinstance(tree, Tree) or deals * len(tree.endings) > MOST_LEAVES:
        raise InputError(
            f"{game.name}'s tree has over {MOST_LEAVES:,} leaves: use smaller rules, or export "
            "some strategies' table to .nfg"
        )
    return _tree_nodes(tree)


def _matrix_nodes(table: PayoffTable, chosen: tuple[int, ...] = ()) -> Iterator[Node]:
    if (seat := len(chosen)) == len(table.actions):
        yield End(table.payoffs.T[chosen[::-1]].tolist())
        return
    yield Move(seat, table.seats[seat], table.actions[seat])
    for action in range(len(table.actions[seat])):
        yield from _matrix_nodes(table, (*chosen, action))


def _exactly(chances: Sequence[float]) -> list[Fraction]:
    """Returns fractions that add up to exactly 1, as Gambit needs. The largest is adjusted."""
    found = [simplest(p, 1e-13 * p) or Fraction(f"{p:.15g}") for p in chances]
    found[int(np.argmax(chances))] += 1 - sum(found)
    return found


def _tree_nodes(tree: Tree) -> Iterator[Node]:
    """Returns the nodes of a tree in which chance deals each number in turn before any play."""
    deals, weights = list_deals(tree.terms)
    value = Sample.of(tree.terms, deals, weights).values

    def play(deal: int, game_node: GameNode, memory: tuple[str, ...]) -> Iterator[Node]:
        while game_node.conditions:
            game_node = game_node.children[
                [value(case)[deal] for case in game_node.conditions].index(True)
            ]
        if (question := game_node.question) is None:
            yield End([value(payoff)[deal] for payoff in game_node.payoffs])
            return
        facts = " ".join(question.knowing(value(fact)[deal] for fact in question.facts))
        card = f"{float(value(question.seen)[deal]):.12g}" if question.seen else ""
        # Other tools expect a seat to recall all that it saw and did, so here it does.
        knows = " ".join(filter(None, [memory[question.seat], question.name, card, facts]))
        yield Move(question.seat, knows, question.actions)
        for name, child in zip(question.actions, game_node.children, strict=True):
            later = (*memory[: question.seat], f"{knows}: {name};", *memory[question.seat + 1 :])
            yield from play(deal, child, later)

    def dealing(rows: np.ndarray, number: int) -> Iterator[Node]:
        if number == len(deals):
            yield from play(rows[0], tree.root, ("",) * len(tree.seats))
            return
        branches = {int(v): rows[deals[number][rows] == v] for v in np.unique(deals[number][rows])}
        chances = [float(weights[part].sum() / weights[rows].sum()) for part in branches.values()]
        yield Chance(list(zip(map(str, branches), _exactly(chances), strict=True)))
        for part in branches.values():
            yield from dealing(part, number + 1)

    return dealing(np.arange(len(weights)), 0)
