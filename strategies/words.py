"""Say what a strategy does, leaving out cards that are never met in play."""

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from strategies import shapes
from strategies.arrays import Array
from strategies.curve import Curve, common_edges
from strategies.domain import Domain, Layout

_NEGLIGIBLE = 5e-4
"""A probability that would print as 0.000."""
_NARROW = 0.02
"""A mixed stretch of a continuous card this narrow is a blurred boundary."""
_MOST_PHRASES, _MOST_MIXED = 10, 4


class Stretch(NamedTuple):
    start: float
    end: float
    chances: Array  # (A,)


def describe(
    strategy: Curve, domain: Domain, visits: Curve, verbs: Mapping[str, str], rare: float
) -> str | None:
    """One decision as a predicate, such as "switches up to 6, and a 7 with probability 0.375".

    `visits` is the density of the cards met there. None if their total is below `rare`.
    """
    if visits.total().item() < rare:
        return None
    stretches = _stretches(strategy, domain, visits, rare)
    taken = [a for a in range(len(domain.actions)) if any(s.chances[a] for s in stretches)]
    mixed = max(np.count_nonzero(s.chances) for s in stretches)
    if len(domain.actions) > 2 and 1 < len(stretches) <= _MOST_PHRASES and mixed <= _MOST_MIXED:
        return "chooses " + "; ".join(_on_stretch(s, domain) for s in stretches)
    if len(domain.actions) == 2:  # the other action goes without saying
        taken = taken[:1]
    elif len(taken) > _MOST_PHRASES:
        usage = np.sum([s.chances * (s.end - s.start) for s in stretches], axis=0)
        taken.sort(key=lambda a: -round(usage[a], 6))
    doing = [verbs.get(action, f"chooses {action}") for action in domain.actions]
    whens = {a: _when(a, stretches, domain, domain.actions[a] in verbs) for a in taken}
    clauses = [f"{doing[a]} {when}" if when else f"always {doing[a]}" for a, when in whens.items()]
    if len(clauses) > _MOST_PHRASES:
        clauses[_MOST_PHRASES - 1 :] = [f"and {len(clauses) - _MOST_PHRASES + 1} more actions"]
    return "; ".join(clauses)


def _stretches(strategy: Curve, domain: Domain, visits: Curve, rare: float) -> list[Stretch]:
    (cut,) = shapes.thresholds(strategy, Layout((domain,)))
    if cut is not None and not domain.whole:
        strategy = shapes.threshold(Layout((domain,)), np.array([[cut]]))
    played = shapes.as_played(strategy, domain)
    edges = common_edges([played])
    chances = played.means(edges)[0]
    chances = np.where(chances < _NEGLIGIBLE, 0, chances)
    chances /= chances.sum(axis=-1, keepdims=True)
    mass = visits.areas(edges)[0, :, 0]
    # A wide piece is judged by its own visits; the many pieces of a table, by their density.
    met = mass >= rare * np.minimum(1, 20 * np.diff(edges[0]) / domain.span)
    met[mass.argmax()] = True
    ends = np.append(edges[0, 1:][met][:-1], domain.high).tolist()
    pieces = map(Stretch, [domain.start, *ends[:-1]], ends, chances[met])

    def kind(piece: Stretch) -> object:
        return tuple(piece.chances.round(3)) if domain.whole else tuple(piece.chances > 0.99)

    stretches = [_joined(list(run)) for _, run in groupby(pieces, kind)]
    return stretches if domain.whole else _sharpened(stretches, domain)


def _joined(run: list[Stretch]) -> Stretch:
    chances = np.average([p.chances for p in run], axis=0, weights=[p.end - p.start for p in run])
    return Stretch(run[0].start, run[-1].end, chances)


def _sharpened(stretches: list[Stretch], domain: Domain) -> list[Stretch]:
    """Round nearly sure stretches, and split each blurred boundary between its neighbours."""
    result: list[Stretch] = []
    start = domain.start
    for index, (left, right, chances) in enumerate(stretches):
        if chances.max() > 0.99:
            chances = chances.round()
        elif right - left < _NARROW * domain.span and result and index + 1 < len(stretches):
            start = left + (right - left) * float(chances @ result[-1].chances)
            result[-1] = result[-1]._replace(end=start)
            continue
        if result and np.array_equal(result[-1].chances, chances):
            start = result.pop().start
        result.append(Stretch(start, right, chances))
        start = right
    return result


def _on_stretch(stretch: Stretch, domain: Domain) -> str:
    """As in "check (0.4) or bet (0.6) on a 1"."""
    used = [(a, p) for a, p in zip(domain.actions, stretch.chances, strict=True) if p]
    *others, last = (f"{action} ({p:.3g})" if len(used) > 1 else action for action, p in used)
    return f"{', '.join(others)}{' or ' * bool(others)}{last} {_cards(stretch, domain, 'on ')}"


def _when(action: int, stretches: list[Stretch], domain: Domain, has_verb: bool) -> str:
    runs = [_joined(list(run)) for _, run in groupby(stretches, lambda s: s.chances[action])]
    sure = [_cards(s, domain, "on ") for s in runs if s.chances[action] > 1 - 1e-9]
    on = "" if sure and has_verb else "on "  # one switches a 7, but chooses to bet on it
    mixed = [
        f"{_cards(s, domain, on)} with probability {s.chances[action]:.3g}".strip()
        for s in runs
        if 0 < s.chances[action] <= 1 - 1e-9
    ]
    if len(sure) + len(mixed) > _MOST_PHRASES:
        used = [s for s in runs if s.chances[action]]
        whole = Stretch(used[0].start, used[-1].end, used[0].chances)
        return (
            f"with a probability that varies with the card {_cards(whole, domain, 'on ')}".strip()
        )
    return ", and ".join(filter(None, [" and ".join(sure), ", ".join(mixed)]))


def _cards(stretch: Stretch, domain: Domain, on: str) -> str:
    """The cards of a stretch in words; nothing if it has them all."""
    start, end, _ = stretch
    first, last = start == domain.start, end == domain.high
    if first and last:
        return ""
    if not domain.whole:
        places = max(0, 3 - int(np.floor(np.log10(domain.span))))
        low, high = (f"{round(x, places) + 0.0:.{places}f}" for x in (start, end))
        return f"below {high}" if first else f"above {low}" if last else f"between {low} and {high}"
    if end - start == 1:
        card = f"{end:.0f}"
        return f"{on}{'an' if card[0] == '8' or card in ('11', '18') else 'a'} {card}"
    return (
        f"up to {end:.0f}" if first else f"from {start + 1:.0f} {'up' if last else f'to {end:.0f}'}"
    )
