"""Sort the questions of a game with a state into each seat's decisions.

A *menu* is a decision together with the actions that are on offer. These may differ from state to
state, as the empty squares of a board do, and the decision has every action that is ever offered.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from evo.core.game import Decision
from evo.strategies.arrays import Array
from evo.strategies.domain import Domain
from evo.strategies.errors import InputError, quoted, unknown
from evo.strategies.states import LARGEST_WHOLE
from evo.tracing.facts import read_fact, read_knows, value_of
from evo.tracing.questions import MOST_ACTIONS, action_names, action_value, checked_range
from evo.tracing.tracers import CardTracer

MOST_DECISIONS, _MOST_MENUS = 2**12, 2**19


@dataclass
class Asked:
    """One decision, as far as it has been met."""

    name: str
    after: tuple[str, ...]
    knows: tuple[str, ...]
    sees: bool
    within: tuple[int, ...] = ()
    """The range of the card, if the rules state it."""
    actions: dict[Hashable, int] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)

    def decision(self, cards: tuple[int, int] = (1, 1), states: object = None) -> Decision:
        """Returns it as a `Decision` that sees a card in this range."""
        domain = Domain(tuple(self.names), *cards, states=states)
        return Decision(self.name, domain, self.after, self.knows)

    @property
    def label(self) -> str:
        return self.decision().label


class Menu(NamedTuple):
    seat: int
    decision: int
    """Its number among the seat's own."""
    actions: tuple[int, ...]
    """Each action on offer, as its number among the decision's."""


def move_code(menu: Any, choice: Any, card: Any) -> Any:
    """Returns one number for the `choice` among a `menu`'s actions, made on seeing `card`."""
    return (menu << 44) + (choice << 32) + (card + 2**31)


def read_moves(codes: Array) -> tuple[Array, Array, Array]:
    """Returns the menus, choices and cards of these `move_code`s."""
    return codes >> 44, (codes >> 32) & (2**12 - 1), (codes & (2**32 - 1)) - 2**31


class Menus:
    """Numbers each decision, action and menu as it is first met."""

    def __init__(self, seats: tuple[str, ...], *, recall: bool) -> None:
        self.seats, self.recall = seats, recall
        self.decisions: list[list[Asked]] = [[] for _ in seats]
        self.menus: list[Menu] = []
        self._decisions: dict[Hashable, int] = {}
        self._menus: dict[Menu, int] = {}
        self._calls: dict[Hashable, int] = {}

    def read(
        self,
        seat: str,
        name: str,
        options: Sequence[Any],
        sees: Any,
        knows: Any,
        taken: tuple[tuple[int, int], ...],
        within: Any = None,
    ) -> tuple[int, Any]:
        """Returns the menu and the card of one call of `ask`.

        `taken` has the menu and the choice of each earlier question in the step. The card is the
        first whole number in `sees`, and anything else there counts as a fact.
        """
        card, seen = split_seen(sees)
        if seat not in self.seats:
            raise unknown("seat", str(seat), self.seats)
        own = tuple([x for x in taken if self.seats[self.menus[x[0]].seat] == seat])
        facts = value_of((seen, knows)) if seen or type(knows) is not tuple or knows else ()
        offered = tuple([x if type(x) in (int, str) else action_value(x) for x in options])
        call = (seat, name, own, facts, card is None, offered)
        if (menu := self._calls.get(call)) is None:
            after = tuple(self._name(*move) for move in own) if self.recall else ()
            labels = (
                [f"seen={read_fact(seen[0] if len(seen) == 1 else seen, [])[0]}"] if seen else []
            )
            labels = [label.format() for label in (*labels, *read_knows(knows, [])[0])]
            ends = () if within is None else tuple(map(int, checked_range(within)))
            asked = Asked(str(name), after, tuple(labels), card is not None, ends)
            menu = self._calls[call] = self._menu(self.seats.index(seat), asked, facts, options)
        return menu, 1 if card is None else card

    def offered(self) -> Array:
        """Returns (menus, A): whether each menu offers each of its decision's actions."""
        width = max(len(decision.names) for own in self.decisions for decision in own)
        found = np.zeros((len(self.menus), width), bool)
        for row, menu in zip(found, self.menus, strict=True):
            row[list(menu.actions)] = True
        return found

    def _name(self, menu: int, choice: int) -> str:
        seat, decision, actions = self.menus[menu]
        return self.decisions[seat][decision].names[actions[choice]]

    def _menu(self, seat: int, asked: Asked, facts: Hashable, options: Sequence[Any]) -> int:
        decisions, key = self.decisions[seat], (seat, asked.name, asked.after, facts, asked.sees)
        if (number := self._decisions.setdefault(key, len(decisions))) == len(decisions):
            decisions.append(asked)
        decision, actions = decisions[number], []
        for option, name in zip(options, action_names(options), strict=True):
            if decision.actions.setdefault(action_value(option), len(decision.names)) == len(
                decision.names
            ):
                decision.names.append(name)
            actions.append(decision.actions[action_value(option)])
        menu = Menu(seat, number, tuple(actions))
        if self._menus.setdefault(menu, len(self.menus)) == len(self.menus):
            self.menus.append(menu)
        if len(decisions) > MOST_DECISIONS:
            raise InputError(
                f"seat {quoted(self.seats[seat])} has over {MOST_DECISIONS:,} decisions: every "
                "seat knows the state already, so leave its parts out of knows, sees and the name"
            )
        if len(decision.names) > MOST_ACTIONS or len(self.menus) == _MOST_MENUS:
            raise InputError(
                f"decision {quoted(asked.name)} has too many different actions, over all states: "
                "offer moves, such as a square or a number to take, and not whole positions"
            )
        return self._menus[menu]


def split_seen(sees: Any) -> tuple[Any, tuple[Any, ...]]:
    """Returns the first whole number in `sees`, or None, and whatever else is seen."""
    if type(sees) is int and abs(sees) <= LARGEST_WHOLE:
        return sees, ()
    if sees is None:
        return None, ()
    parts = tuple(sees) if isinstance(sees, tuple | list) else (sees,)
    for place, part in enumerate(parts):
        if type(part) is CardTracer:
            return part, (*parts[:place], *parts[place + 1 :])
        part = part.item() if getattr(part, "shape", None) == () else part
        if isinstance(part, Real | np.bool_) and part % 1 == 0 and abs(part) <= LARGEST_WHOLE:  # type: ignore[operator]
            return int(part), (*parts[:place], *parts[place + 1 :])  # type: ignore[arg-type]
    return None, parts
