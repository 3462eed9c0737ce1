"""A game's payoffs as a pure JAX function of the strategies' parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.engine import engine_of, require
from evo.core.finite import FinitePayoffs
from evo.core.game import RuleValue
from evo.core.payoffs import Payoffs
from evo.devices.choice import running_on
from evo.inputs.families import FamilySpec, named_families
from evo.inputs.loading import GameSpec, load
from evo.inputs.settings import checked
from evo.jax_utils import bits
from evo.jax_utils.bits import Draw
from evo.jax_utils.compiling import power_of_two
from evo.runs.options import check_exact, is_sampled
from evo.strategies import chances, spelling
from evo.strategies.arrays import Array, fresh
from evo.strategies.curve import Curve
from evo.strategies.domain import Layout
from evo.strategies.errors import InputError, quoted
from evo.strategies.families import Family
from evo.strategies.functions import Functions
from evo.strategies.parametric import Strategy, traced
from evo.strategies.spaces import space_of

_RANDOM_GAMES, _SOBOL_NUMBERS = 2**14, 2**22
_MOST_GAMES = 2**30
_SLACK = 1e-3
"""A table may be this far from probabilities, so that it can be differenced at 0 and 1."""


def payoff_function(
    game: GameSpec,
    *,
    family: FamilySpec | None = None,
    rules: Mapping[str, RuleValue] | None = None,
    payoffs: str | None = None,
    games: int | None = None,
) -> "PayoffFunction":
    """Returns a function from one set of parameters per seat to one payoff per seat.

        payoff = payoff_function("draw-or-stand", family="threshold")
        jax.grad(lambda mine: payoff(mine, 0.5)[0])(0.6)

    It is pure, so `jit`, `vmap`, `grad` and `scan` work on it, in the caller's precision and on
    the caller's device. Gradients are exact where payoffs are. On deals, a boundary's gradient is
    read from the cards in a narrow window around it.

    Args:
        family: What the parameters stand for. By default a number is a threshold, and an array
            is a table. At a continuous action they are one amount, and the amounts at evenly
            spaced cards.
        payoffs: "sampled" plays `games` random deals, which the `key` of each call picks. By
            default they are exact if they can be, and otherwise the mean over `games` Sobol
            points: always the same ones, unless a `key` shifts them.
    """
    games = checked("games", games)
    if games and games > _MOST_GAMES:
        raise InputError(f"games is {games:,}: one call plays at most {_MOST_GAMES:,}")
    with running_on("cpu"), jax.core.eval_context():  # the caller may be in the middle of a trace
        played = load(game, checked("rules", rules)).game
        require(played, "payoff function")
        check_exact(played, payoffs)
        sampled, engine = is_sampled(played, payoffs), engine_of(played)
        exact = engine.exact_payoffs()
        if checked("payoffs", payoffs) == "exact" and exact is None:
            raise InputError(
                f"{played.name} has no exact payoffs that JAX can trace: leave out payoffs="
            )
        if games and payoffs is None and played.listed is None and isinstance(exact, FinitePayoffs):
            exact = None  # a graph may be large, so a number of Sobol points can be chosen instead
        if games and exact and not sampled and played.chance:
            raise InputError(
                f'games is {games:,}, but these payoffs are exact: add payoffs="sampled"'
            )
        families = played.seated(named_families(played, family)) if family else ()
        for each in families:
            if isinstance(each, Functions):  # found out now, as it cannot be under a transformation
                _ = each.without_gradient
        if exact is not None and not sampled:
            return PayoffFunction(exact, families)
        assert engine.estimator is not None
        usual = _RANDOM_GAMES if sampled else power_of_two(_SOBOL_NUMBERS / played.play.size)
        return PayoffFunction(engine.estimator.payoffs(games or usual, quasi=not sampled), families)


@dataclass(frozen=True, eq=False, repr=False)
class PayoffFunction:
    """A pure JAX function from each seat's parameters to its payoff, made by `payoff_function`."""

    _payoffs: Payoffs
    _families: tuple[Family, ...]

    def __call__(self, *params: Any, key: jax.Array | None = None) -> jax.Array:
        """Returns (seats,): each seat's expected payoff, given each seat's parameters.

        Raises:
            InputError: For parameters of the wrong shape, or that give no probabilities. Under a
                JAX transformation values cannot be checked, so illegal ones give NaN.
        """
        families, given = self._read(params)
        found = _value(fresh(self._payoffs), families, given, self._draw(key))
        return self._checked(found, families, given)

    def exploitability(self, *params: Any) -> jax.Array:
        """Returns the mean over seats of what an exact best response gains, in a finite game.

        It takes the parameters that a call takes, and `jit`, `vmap` and `grad` work on it too.
        """
        game = self._payoffs.game
        with running_on("cpu"), jax.core.eval_context():
            finite = engine_of(game).finite_payoffs
        if finite is None:
            raise InputError(
                f"{game.name} has no exploitability that JAX can trace, which needs a finite game "
                "in which nobody forgets: use evo.evaluate"
            )
        families, given = self._read(params)
        return self._checked(_exploitability(fresh(finite), families, given), families, given)

    def init(self, key: jax.Array) -> tuple[Any, ...]:
        """Returns random parameters for every seat, in the form that a call takes."""
        seats = self._payoffs.game.seats
        each = zip(seats, self._families or (None,) * len(seats), strict=True)
        keys = jax.random.split(_checked_key(key), len(seats))
        return tuple(_drawn(s.layout, f, own) for (s, f), own in zip(each, keys, strict=True))

    def __repr__(self) -> str:
        game = self._payoffs.game
        return f"<payoff function of {game.name}: ({', '.join(s.name for s in game.seats)})>"

    def _read(self, params: Sequence[Any]) -> tuple[Sequence[Family | None], tuple[Any, ...]]:
        """Returns each seat's family, and its parameters as arrays of floats."""
        seats = self._payoffs.game.seats
        if len(params) != len(seats):
            raise InputError(
                f"the payoff function got parameters for {len(params)} of {len(seats)} seats: give "
                f"them for {', '.join(seat.name for seat in seats)}, and any key as key="
            )
        families = self._families or (None,) * len(seats)
        return families, tuple(
            family.read(own) if isinstance(family, Functions) else _as_arrays(own)
            for family, own in zip(families, params, strict=True)
        )

    def _checked(
        self, found: jax.Array, families: Sequence[Family | None], given: Sequence[Any]
    ) -> jax.Array:
        """Returns `found`, or raises the `InputError` that explains a NaN in it."""
        if not isinstance(found, jax.core.Tracer) and np.isnan(found).any():
            for seat, family, own in zip(self._payoffs.game.seats, families, given, strict=True):
                _explain(seat.layout, family, own)
            if self._payoffs.game.has_amounts:
                raise InputError(
                    "a payoff is NaN or infinite with these parameters: see which amounts cause "
                    "it with evo.evaluate, and handle that case in the rules"
                )
        return found

    def _draw(self, key: jax.Array | None) -> Draw | None:
        if not self._payoffs.noisy:
            return None
        if key is None and self._payoffs.quasi:
            return Draw(bits.keys(0)[0])
        return Draw(jax.random.bits(_checked_key(key), (2,), "uint32"))


def _checked_key(key: Any) -> jax.Array:
    try:
        return jax.random.fold_in(key, 0)
    except (TypeError, ValueError):
        raise InputError(f"key is {quoted(key)}: pass one like key=jax.random.key(0)") from None


@partial(jax.jit, static_argnums=1)
def _value(
    payoffs: Payoffs, families: Sequence[Family | None], params: Sequence[Any], draw: Draw | None
) -> Array:
    layouts = [seat.layout for seat in payoffs.game.seats]
    found = payoffs.value(list(map(_strategy, layouts, families, params)), draw).astype(float)
    return found + jnp.asarray(payoffs.game.units.offsets, float)


@partial(jax.jit, static_argnums=1)
def _exploitability(
    payoffs: FinitePayoffs, families: Sequence[Family | None], params: Sequence[Any]
) -> Array:
    layouts = [seat.layout for seat in payoffs.game.seats]
    profile = list(map(traced, map(_strategy, layouts, families, params)))
    return payoffs.exploitability(payoffs.behaviours(profile))


def _strategy(layout: Layout, family: Family | None, params: Any) -> Strategy:
    if isinstance(family, Functions):
        return family.apply(_refusing(family, params) if family.without_gradient else params)
    curve = spelling.from_arrays(params, layout, family.name if family else None)
    lists = [d for d, domain in enumerate(layout.domains) if not domain.amounts]
    legal = (
        chances.are_legal(curve.heights[np.array(lists, int)], _SLACK).all()
        & (curve.widths >= 0).all()
    )
    return Curve(curve.edges, curve.terms * jnp.where(legal, 1, jnp.nan))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _refusing(family: Family, params: Any) -> Any:
    """Returns `params` unchanged, but raises if differentiated: the gradient would be a false 0."""
    return params


@_refusing.defjvp
def _refuse(family: Family, params: Any, tangents: Any) -> Any:
    family.check_gradient()


def _as_arrays(params: Any) -> Any:
    def floats(leaf: Any) -> Array:
        try:
            return jnp.asarray(None if isinstance(leaf, str) else leaf, float)
        except (TypeError, ValueError):
            raise InputError(
                f"the parameters hold {quoted(leaf)}: give numbers or arrays, or use evo.evaluate"
            ) from None

    return jax.tree.map(floats, dict(params) if spelling.action_labels(params) else params)


def _explain(layout: Layout, family: Family | None, params: Any) -> None:
    """Raise the error that a NaN stands for, if these parameters are its cause."""
    with jax.enable_x64(True):
        if isinstance(family, Functions):
            return family.check(jax.tree.map(lambda leaf: np.asarray(leaf, float), params))
        curve = jax.device_get(
            spelling.from_arrays(params, layout, family.name if family else None)
        )
        for d, domain in enumerate(layout.domains):
            row = curve.row(d)
            spelling.check(Curve(row.edges, row.terms[:, :, : len(domain.actions)]), domain, _SLACK)
    return None


def _drawn(layout: Layout, family: Family | None, key: Array) -> Any:
    if isinstance(family, Functions):
        return family.show(family.draw(key))
    name = family.name if family else "threshold" if space_of(layout).has_thresholds else "table"
    return spelling.random_arrays(key, layout, name)
