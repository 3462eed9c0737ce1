"""Awkward games whose answers are known by construction, for `certificate_check.py`.

Each seat holds a uniform number x, and sees only a rising function of it. So what any strategy
earns, and what a best response would, are integrals over x that are worked out here on their own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy import special

import evo


class Card(NamedTuple):
    name: str
    source: Any
    shown: Callable
    """From the dealt number to the one that is seen."""
    share: Callable
    """From the dealt number to x."""
    quantile: Callable
    """From x to the number that is seen."""
    rank: Callable
    """The chance of seeing a number or a lower one."""
    within: tuple[float, float] | None = None


def random_card(rng: np.random.Generator) -> Card:
    def of_uniform(name, shown, rank, within=None):
        return Card(name, evo.Uniform(), shown, lambda x: x, shown, rank, within)

    decades, power = int(rng.integers(2, 13)), float(rng.choice([0.2, 3, 8]))
    tail, sigma = float(rng.choice([0.5, 1, 2.5])), float(rng.choice([1, 2, 4]))
    far = 10.0 ** int(rng.integers(3, 9))
    hair = np.spacing(far) / 2
    cards = [
        of_uniform("uniform", lambda x: x, lambda c: c),
        of_uniform("far too wide", lambda x: x * x, np.sqrt, (0, far)),
        # Every x that rounds to a card counts as that card.
        of_uniform(f"{far:g} + x²", lambda x: far + x * x, lambda c: (c - far + hair) ** 0.5),
        of_uniform("log-uniform", lambda x: 10 ** (decades * x), lambda c: np.log10(c) / decades),
        of_uniform(f"x^{power:g}", lambda x: x**power, lambda c: c ** (1 / power)),
        of_uniform("Pareto", lambda x: (1 - x) ** (-1 / tail), lambda c: 1 - c**-tail),
        Card(
            "log-normal",
            evo.Normal(),
            lambda z: jnp.exp(sigma * z),
            lambda z: (1 + math.erf(z / 2**0.5)) / 2,
            lambda x: np.exp(sigma * special.ndtri(x)),
            lambda c: special.ndtr(np.log(c) / sigma),
        ),
        Card(
            "exponential",
            evo.Exponential(),
            lambda t: t,
            lambda t: 1 - math.exp(-t),
            lambda x: -np.log1p(-x),
            lambda c: -np.expm1(-c),
        ),
    ]
    return cards[rng.integers(len(cards))]


class Lead(NamedTuple):
    """What taking pays over passing, as a function f of x."""

    name: str
    pays: Callable
    """From x and the number that is seen."""
    integral: Callable
    """Of f, from 0."""
    turns: Callable
    """Every x at which f crosses a given level."""


def random_lead(rng: np.random.Generator, card: Card) -> Lead:
    at, waves = float(rng.uniform(0.1, 0.9)), int(rng.choice([3, 10, 40, 150]))
    width = 10 ** float(rng.uniform(-7, -1.5))
    prize = float(rng.choice([2, 0.01 / width, 2 / width]))
    low, high = (float(card.quantile(x)) for x in (at, at + width))
    ends = card.rank(np.array([low, np.nextafter(high, 0)]))  # the window as floats hold it
    bump, tail = 10 ** float(rng.uniform(-4, -2)), float(rng.choice([0.3, 0.5, 0.6]))
    height = float(rng.choice([3, 0.05 / bump]))

    def wave_turns(level):
        first = np.arcsin(level) / np.pi
        return np.add.outer(2 * np.arange(waves), [first, 1 - first]).ravel() / waves

    leads = [
        Lead("threshold", lambda x, c: x - at, lambda x: x * x / 2 - at * x, lambda y: [at + y]),
        Lead(
            f"window of {width:.0e} paying {prize:.0e}",
            lambda x, c: prize if low < c < high else -1.0,
            lambda x: (prize + 1) * (np.clip(x, *ends) - ends[0]) - x,
            lambda level: ends,
        ),
        Lead(
            f"{waves} waves",
            lambda x, c: jnp.sin(waves * np.pi * x),
            lambda x: (1 - np.cos(waves * np.pi * x)) / (waves * np.pi),
            wave_turns,
        ),
        Lead(
            f"bump of {bump:.0e}, {height:.0e} high",
            lambda x, c: height * jnp.exp(-(((x - at) / bump) ** 2)) - 1,
            lambda x: height * bump * np.pi**0.5 / 2 * special.erf((x - at) / bump) - x,
            lambda level: at + bump * np.log(height / (1 + level)) ** 0.5 * np.array([-1, 1]),
        ),
        Lead(
            f"tail of power {tail}",
            lambda x, c: (1 + 1e-15 - x) ** -tail - 2,
            lambda x: -((1 + 1e-15 - x) ** (1 - tail)) / (1 - tail) - 2 * x,
            lambda level: [1 - (2 + level) ** (-1 / tail)],
        ),
    ]
    return leads[rng.integers(len(leads))]


class Played(NamedTuple):
    """A strategy over x: the ends of its pieces, and its chances on each by action."""

    edges: np.ndarray
    chances: dict[str, np.ndarray]

    def weighed(self, action: str, integral: Callable = lambda x: x) -> float:
        return float(self.chances[action] @ np.diff(integral(self.edges)))

    def below(self, action: str, x: np.ndarray) -> np.ndarray:
        """The chance of holding less than x and taking the action."""
        areas = np.cumsum([0, *self.chances[action] * np.diff(self.edges)])
        return np.interp(x, self.edges, areas)


@dataclass(frozen=True)
class Case:
    name: str
    rules: Any
    cards: list[Card]
    gains: Callable[[list[Played]], np.ndarray]
    """What each seat's best response gains, before its payoffs are scaled."""
    scales: np.ndarray
    rounding: np.ndarray
    """How far floats take each seat's payoffs from those that were meant."""
    stakes: float
    """The size of the payoffs in play, before they are scaled, at most."""


def random_case(seed: int) -> Case:
    rng = np.random.default_rng([12, seed])
    kind = (_entry, _entry, _entry, _entry, _ticket, _poker)[seed % 6]
    name, cards, extra, play, gains, stakes = kind(rng)
    count = len(cards)
    scales = 10.0 ** rng.integers(-9, 10, count if rng.random() < 0.5 else 1) * np.ones(count)
    # A float cannot hold stakes that are much over nine digits below their shift.
    shifts = rng.choice([0, 1, -1], count) * np.minimum(1e9, scales * 10.0 ** rng.integers(0, 10))
    fine = 10.0 ** int(rng.integers(3, 10)) * (rng.random() < 0.3)
    place, seats = int(rng.integers(3)), list("abc"[:count])

    @evo.game(seats=seats, deal=[card.source for card in cards] + extra)
    def rules(deal, ask):
        def choose(seat, options, *, blind=False):
            card, options = cards[seat], list(options)
            if fine and seat == 0:
                options.insert(place, "cheat")
            seen = {} if blind else {"sees": card.shown(deal[seat]), "within": card.within}
            return ask(seats[seat], "move", options, **seen)

        paid = play(deal, choose) or [-fine, fine, 0][:count]
        return [float(a) + float(b) * x for a, b, x in zip(shifts, scales, paid, strict=True)]

    name += f"; {', '.join(card.name for card in cards)}; scale {scales[0]:.0e}"
    name += f", shift {shifts[0]:.0e}" * bool(shifts[0]) + f", fine {fine:.0e}" * bool(fine)
    rounding = 2 * np.spacing(np.abs(shifts)) + 1e-9 * scales
    return Case(name, rules, cards, lambda played: gains(played, fine), scales, rounding, stakes)


def _entry(rng):
    """Each seat may take its lead, less a toll for every other that does, plus unseen noise."""
    count = int(rng.choice([1, 1, 2, 2, 3]))
    cards = [random_card(rng) for _ in range(count)]
    leads = [random_lead(rng, card) for card in cards]
    toll, noise = float(rng.uniform(-0.2, 0.3)), float(rng.choice([0, 0, 1]))

    def play(deal, choose):
        moves = [choose(seat, ["pass", "take"]) for seat in range(count)]
        if moves[0] == "cheat":
            return None
        cost = toll * (moves.count("take") - 1) + (deal[-1] * noise if noise else 0)
        each = zip(moves, leads, cards, deal, strict=False)
        return [
            lead.pays(card.share(own), card.shown(own)) - cost if move == "take" else 0.0
            for move, lead, card, own in each
        ]

    def gain(seat, played, fine):
        lead, own, cheats = leads[seat], played[seat], _cheats(played[0])
        honest = 1 - cheats * (seat > 0)
        takers = [x.weighed("take") / (honest if s == 0 else 1) for s, x in enumerate(played)]
        level = toll * (sum(takers) - takers[seat])

        def integral(x):
            return lead.integral(x) - level * x

        turns = np.unique(np.clip([0, *lead.turns(level), 1], 0, 1))
        best = np.maximum(np.diff(integral(turns)), 0).sum()
        return honest * (best - own.weighed("take", integral)) + fine * cheats * (seat == 0)

    def gains(played, fine):
        return np.array([gain(seat, played, fine) for seat in range(count)])

    name = ", ".join(lead.name for lead in leads) + " with noise" * bool(noise)
    return name, cards, [evo.Uniform(-1, 1)] * bool(noise), play, gains, _STAKES


def _ticket(rng):
    """Blind, between cash and a ticket that pays, or else fines, on a rare event."""
    card, width = random_card(rng), 10 ** float(rng.uniform(-9, -4))
    worth, at = float(rng.choice([2, 0.5, -1])), float(rng.uniform(0.1, 0.9))
    corner, base = rng.random() < 0.4, 1.5 * (worth < 0)
    side = width**0.5

    def play(deal, choose):
        move, x, y = choose(0, ["cash", "ticket"], blind=True), card.share(deal[0]), deal[1]
        won = (x * x < width) & (y < side) if corner else (y**3 > at**3) & (y < at + width)
        return {"cash": [1.0], "ticket": [base + jnp.where(won, worth / width, 0)]}.get(move)

    def gains(played, fine):
        cash, ticket = (played[0].weighed(move) for move in ("cash", "ticket"))
        earned = cash + ticket * (base + worth) - fine * _cheats(played[0])
        return np.array([max(1, base + worth) - earned])

    name = f"ticket worth {base + worth:g} on {width:.0e}" + " in a corner" * corner
    return name, [card], [evo.Uniform()], play, gains, _STAKES


def _poker(rng):
    """Von Neumann's, whose equilibria bluff and are indifferent over a stretch of hands."""
    card, bet = random_card(rng), float(rng.choice([0.5, 1, 2]))

    def play(deal, choose):
        move, showdown = choose(0, ["check", "bet"]), jnp.sign(deal[0] - deal[1])
        if move == "cheat":
            return None
        if move == "bet":
            showdown = 1.0 if choose(1, ["fold", "call"]) == "fold" else (1 + bet) * showdown
        return [showdown, -showdown]

    def gains(played, fine):
        opener, caller = played
        x = np.union1d(np.linspace(0, 1, 2**17 + 1), np.append(opener.edges, caller.edges))
        middle, calls, bets = (x[1:] + x[:-1]) / 2, caller.weighed("call"), opener.weighed("bet")
        betting = 1 - calls + (1 + bet) * (2 * caller.below("call", middle) - calls)
        calling = (1 + bet) * (2 * opener.below("bet", middle) - bets)

        def gain(own, worth):
            earned = sum(np.diff(own.below(move, x)) @ each for move, each in worth.items())
            return np.maximum(*worth.values()) @ np.diff(x) - earned

        first = gain(opener, {"check": 2 * middle - 1, "bet": betting}) + fine * _cheats(opener)
        return np.array([first, gain(caller, {"fold": 0 * middle - bets, "call": calling})])

    return f"poker with bet {bet:g}", [card] * 2, [], play, gains, 2 * (1 + bet)


def _cheats(played: Played) -> float:
    return played.weighed("cheat") if "cheat" in played.chances else 0.0


_STAKES = 16
"""The most that the payoffs of `_entry` differ by, but for their rarest 1%."""
