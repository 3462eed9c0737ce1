"""Evaluate one strategy per seat."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evo.devices.choice import announce, running_on
from evo.inputs.entries import StrategySpec, read_profile, seat_index
from evo.inputs.families import FamilySpec, named_families
from evo.inputs.loading import GameSpec, Loaded, load
from evo.inputs.settings import checked
from evo.payoffs import bits, checks, sources
from evo.payoffs.best_response import swapped
from evo.payoffs.certificate import certify
from evo.payoffs.estimates import assessments, seams
from evo.payoffs.lots import LOTS, Lots
from evo.results import Evaluation, attach
from evo.rules.protocol import Game, Inexact, Profile, RuleValue, Seat
from evo.runs.plan import is_sampled
from evo.runs.seats import certified_seats, rarest_said, seat_result, sentences
from strategies.arrays import Array
from strategies.curve import Curve, join
from strategies.errors import InputError, quoted, unknown
from strategies.parametric import resolved
from strategies.parse import number

_WINDOW = 1 / 512
"""No sampled card is exactly the one asked about, so this share of them on each side stand in."""


def evaluate(
    game: GameSpec,
    *strategies: StrategySpec,
    family: FamilySpec | None = None,
    rules: Mapping[str, RuleValue] | None = None,
    card: str | float | None = None,
    payoffs: str | None = None,
    games: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Evaluation:
    """Each seat's value and best reply, and the exploitability.

    Args:
        strategies: One per seat, in order or as `SEAT=TEXT`. A single one fills every seat.
            Each is text, a number, an array, a function of the card, a `Seat`, a `Run`, or a
            saved run's folder.
        family: Read arrays and other pytrees as the parameters of this family.
        card: `X`, `SEAT=X` or `SEAT.DECISION=X`: also say what each action is worth holding X,
            with the best play afterwards. By default, at the first seat's first decision.
        payoffs: "sampled" estimates everything from `games` simulated deals.
    """
    seed, games = checked("seed", seed), checked("games", games)
    with running_on(device):
        loaded = load(game, checked("rules", rules))
        played, entries = (
            loaded.game,
            read_profile(loaded, strategies, named_families(loaded.game, family)),
        )
        asked = None if card is None else _read_card(loaded, str(card))
        sampled = is_sampled(played, payoffs)
        announce(device)
        distinct = {id(entry): entry.strategy for entry in entries}
        curves = {key: resolved(strategy) for key, strategy in distinct.items()}
        profile = tuple(curves[id(entry)] for entry in entries)
        deals = (games or 2**23 // played.play.size) if sampled else None
        certificate = certify(played, profile, seed, deals)
        seats = certified_seats(played, profile, certificate, [entry.text for entry in entries])
        responses = (
            seat_result(
                played,
                seat,
                found.response,
                value=float(found.assessment.value + found.gain + played.units.offsets[seat]),
                words=sentences(
                    played.seats[seat],
                    found.response,
                    found.assessment.arrivals,
                    rarest_said(certificate),
                ),
            )
            for seat, found in enumerate(certificate.seats)
        )
        where = actions = stderr = None
        if asked is not None:
            seat, d, _ = asked
            me = played.seats[seat]
            where = f"{me.name}.{me.decisions[d].label}"
            ahead = _best_after(d, me, profile[seat], certificate.seats[seat].response)
            actions, stderr = _worth(played, swapped(profile, seat, ahead), *asked, seed, deals)
            if certificate.interval is not None:  # error bars come all together, or not at all
                stderr = stderr or dict.fromkeys(actions, 0.0)
    return Evaluation(
        seats=tuple(
            attach(replace(seat, best_reply=response), curve=(curve.edges, curve.terms))
            for seat, response, curve in zip(seats, responses, profile, strict=True)
        ),
        exploitability=certificate.exploitability,
        certificate=certificate.kind,
        exploitability_interval=certificate.interval,
        estimated_because=certificate.inexact,
        could_miss=certificate.could_miss,
        unbounded_because=certificate.unbounded,
        payoff_scale=certificate.scale,
        decision=where,
        actions=actions,
        actions_stderr=stderr,
    )


def _read_card(loaded: Loaded, text: str) -> tuple[int, int, float]:
    """The seat, the decision and the card in `[SEAT[.DECISION]=]X`."""
    where, _, value = text.rpartition("=")
    seat_name, _, name = where.partition(".")
    seat = seat_index(loaded, seat_name) if where else 0
    decisions = loaded.game.seats[seat].decisions
    numbers = {str(d + 1): d for d in range(len(decisions))}
    for d, decision in reversed(list(enumerate(decisions))):
        numbers |= {decision.name: d, decision.label: d}
    if name and name not in numbers:
        raise unknown("decision", name, dict.fromkeys(d.label for d in decisions))
    domain, card = decisions[numbers.get(name, 0)].domain, number(value)
    if not domain.blind and (not domain.low <= card <= domain.high or (domain.whole and card % 1)):
        kind = "whole number" if domain.whole else "number"
        raise InputError(
            f"card {quoted(value)} cannot be held there: "
            f"use a {kind} from {domain.low:g} to {domain.high:g}"
        )
    return seat, numbers.get(name, 0), domain.high if domain.blind else card


def _best_after(decision: int, me: Seat, strategy: Curve, response: Curve) -> Curve:
    """`strategy`, with the best `reply` at the decisions that come later than this one."""
    later = me.depths > me.depths[decision]
    if not later.any():
        return strategy
    return join([(response if late else strategy).row(d) for d, late in enumerate(later)])


def _worth(
    game: Game,
    profile: Profile,
    seat: int,
    decision: int,
    card: float,
    seed: int,
    deals: int | None,
) -> tuple[dict[str, float], dict[str, float] | None]:
    """Each action's mean payoff on `card`, with later decisions left to the seat's strategy."""
    domain, imperfect_recall = (
        game.seats[seat].decisions[decision].domain,
        checks.has_imperfect_recall(game),
    )
    shifts = []
    if not deals and (payoffs := sources.on_host(game, imperfect_recall=imperfect_recall)):
        with suppress(Inexact):
            shifts = [payoffs.assess(profile, seat)]
    if not (exact := bool(shifts)):
        key, ends = (
            bits.keys(seed, bits.Purpose.CERTIFICATE)[0],
            _window(game, seat, decision, card),
        )
        edges = np.tile(
            [ends[0] - domain.span, *ends, ends[1] + domain.span], (len(profile[seat].edges), 1)
        )
        shifts = assessments(
            game,
            profile,
            seat,
            edges,
            key,
            imperfect_recall=imperfect_recall,
            games=deals,
            effort=1,
        )

    def near(curve: Curve) -> Array:
        return (
            curve.row(decision).at(np.array([[card]]))[0, 0]
            if exact
            else curve.heights[decision, 1]
        )

    sums = np.array([near(shift.actions) for shift in shifts])[:, : len(domain.actions)]
    held = np.array([near(shift.arrivals) for shift in shifts])
    if not held.any():
        raise InputError(
            f"card {card:g} is never held there against these strategies: ask about another"
        )
    worth, offset = sums.sum(axis=0) / held.sum(), game.units.offsets[seat]

    def named(values: Array) -> dict[str, float]:
        return dict(zip(domain.actions, values.tolist(), strict=True))

    if exact:
        return named(worth + offset), None
    errors = (sums - worth * held).std(axis=0, ddof=1) * LOTS**0.5 / held.sum()
    return named(worth + offset), named(errors)


def _window(game: Game, seat: int, decision: int, card: float) -> tuple[float, float]:
    """The cards around this one, up to any seam, at which the actions' values may jump."""
    domain = game.seats[seat].decisions[decision].domain
    if domain.every_card is not None:
        cells = domain.cells()
        return tuple(cells[max(int(np.searchsorted(cells, card)), 1) - 1 :][:2])
    cards = Lots.of(game, [], 2**19, np.zeros(1, int)).cards(seat)[decision]
    rank, reach = int(np.searchsorted(cards, card)), int(_WINDOW * len(cards)) + 1
    near = cards[max(rank - reach, 0) : rank + reach]
    half = min(np.ptp(near) / 2 if len(near) else np.inf, _WINDOW * domain.span) or np.spacing(card)
    jumps = seams(game, seat)[decision]
    return max([card - half, *jumps[jumps < card]]), min([card + half, *jumps[jumps >= card]])
