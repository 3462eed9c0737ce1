"""Projected extragradient (Korpelevich, 1976) on smoothed payoffs, cooled to zero temperature.

Plain gradient play circles a mixed equilibrium. This looks one step ahead and moves by the
gradient g found there: y = clip(x + s·g(x)), then x ← clip(x + s·g(y)). No step size s suits
every game, so it follows the curvature met along the move.

On sampled payoffs both gradients use the same fresh deals, steps shrink, and the answer is the
mean of the later iterates.
"""

from collections.abc import Sequence
from math import ceil, log
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax

from evo.learners.protocol import Learner, Strategies, Task, Tick, affordable
from evo.payoffs import smoothing
from evo.payoffs.bits import Draw
from evo.payoffs.discontinuities import pin_to_jumps
from evo.payoffs.sources import Drawn, Payoffs
from strategies.arrays import Array, ratio
from strategies.curve import Curve
from strategies.families import Family
from strategies.pytree import Static, pytree

_COLD_START, _WARM_START, _COOLING = 0.05, 0.002, 0.8
_COLDEST_SAMPLED = 0.003
"""Colder ramps hold too few sampled cards, so from here the temperature drops to zero."""
_TARGET, _TOO_FAR = 0.7, 0.9
"""Step size times curvature: what the step size aims for, and what makes it retake a step."""
_GROWTH, _LARGEST_STEP = 1.2, 1e7
_FULL_STEPS, _DAMPING = 20, 12
"""On random deals, steps shrink as 1/(1 + t/12) once 20 are taken at the last temperature."""
_SOBOL_DAMPING = 1 / 8
"""On Sobol points, a boundary's steps shrink once, before averaging: large ones bias the mean."""
_CLEAR_MOVE = 1e-3
"""On sampled payoffs, the bend across a shorter move than this is mostly noise."""
_RANDOM_WINDOW, _SOBOL_WINDOW = 0.0125, 0.01

Parameters = tuple[Array, ...]


class State(NamedTuple):
    members: Strategies
    free: Parameters
    """1 for a parameter that may move, 0 for a boundary pinned to a jump."""
    step_size: Array
    residual: Array
    mean: Parameters


@pytree
class Gradient(Learner):
    payoffs: Payoffs
    families: Static[tuple[Family, ...]]
    hottest: Static[float]
    cooling: Static[bool]
    steps: Static[int]
    stride: Static[int]
    name: ClassVar[str] = "gradient"
    tolerance: ClassVar[float] = 1e-9
    deals: ClassVar[int] = 2**16
    uses_family: ClassVar[bool] = True

    @classmethod
    def create(cls, task: Task) -> Self:
        payoffs, hottest = task.payoffs, _WARM_START if task.warm else _COLD_START
        hottest *= 5 if task.warm and payoffs.noisy else 1
        if not isinstance(payoffs, Drawn):
            steps = affordable(20_000, 2.5e10, 2 * payoffs.cost)
        elif not task.families[0].moves_edges:
            steps = 400
        elif payoffs.quasi and task.warm:  # Sobol points do best in few, large lots
            payoffs, steps, hottest = payoffs.times(16), 160, 0.0
        else:  # only the cards near a boundary tell where it belongs
            payoffs, steps = payoffs.times(4), 512
        cooling = task.temperature is None and hottest > 0
        hottest = hottest if task.temperature is None else task.temperature
        return cls(payoffs, task.families, hottest, cooling, task.steps or steps, steps // 32)

    def init(self, start: Strategies | None, key: Array) -> State:
        rng = np.random.default_rng(key)
        members = start or tuple(family.random(rng) for family in self.families)
        free = jax.tree.map(np.ones_like, self._parameters(members))
        # Between whole cards there is no finer place to find, so a start may be the answer already.
        whole = start and self.cooling and all(f.layout.whole.all() for f in self.families)
        residual = np.float64(np.nan if whole else np.inf)
        return State(members, free, np.float64(1), residual, self._parameters(members))

    def init_replicas(self, starts: Sequence[Strategies | None], keys: Array) -> list[State]:
        states = list(map(self.init, starts, keys))
        if not (starts[0] and self._sobol and self.families[0].moves_edges):
            return states
        distinct = {id(start): start for start in starts if start}
        pinned = {key: pin_to_jumps(self.payoffs.game, start) for key, start in distinct.items()}
        return [
            state._replace(members=members, free=free, mean=self._parameters(members))
            for state, (members, free) in zip(states, (pinned[id(s)] for s in starts), strict=True)
        ]

    def step(self, state: State, tick: Tick) -> State:
        temperature, noisy = self._schedule(tick.step), self.payoffs.noisy
        late = jnp.maximum(tick.step - self._cooled - _FULL_STEPS, 0) if noisy else 0
        damping = 1 / (1 + late / _DAMPING)
        if self._sobol:
            calm = self.families[0].moves_edges & (4 * tick.step >= 3 * self._settled)
            damping = jnp.where(calm, _SOBOL_DAMPING, 1)
        here, ascent = self._parameters(state.members), optax.scale(state.step_size * damping)

        def move(point: Parameters, _: None) -> tuple[Parameters, Parameters]:
            gradients = self._gradients(self._members(point, state.members), temperature, tick.draw)
            updates, _ = ascent.update(optax.tree.mul(gradients, state.free), ascent.init(here))
            moved = optax.apply_updates(here, updates)
            clipped = tuple(f.clip(x) for f, x in zip(self.families, moved, strict=True))
            return clipped, clipped

        there, both = jax.lax.scan(move, here, length=2)
        ahead = tuple(points[0] for points in both)
        distance = optax.tree.norm(optax.tree.sub(ahead, here))
        bend = ratio(optax.tree.norm(optax.tree.sub(there, ahead)), distance)
        growth = jnp.clip(ratio(_TARGET, bend, _GROWTH), 0.5 if noisy else 0.1, _GROWTH)
        too_far = bend > _TOO_FAR
        if noisy:
            too_far &= distance > _CLEAR_MOVE
            adapting = (late == 0) & ((distance > _CLEAR_MOVE) | (growth > 1))
            growth = jnp.where(too_far | adapting, growth, 1)
        there = optax.tree.where(too_far, here, there)
        averaged = jnp.maximum(tick.step + 1 - self._settled, 1) if noisy else 1
        return State(
            self._members(there, state.members),
            state.free,
            jnp.minimum(state.step_size * growth, _LARGEST_STEP),
            jnp.where(self.cooling & (temperature > 0), jnp.inf, distance),
            optax.incremental_update(there, state.mean, 1 / averaged),
        )

    def strategies(self, state: State) -> Strategies:
        return self._members(state.mean, state.members)

    def residual(self, state: State) -> float | None:
        return None if np.isnan(state.residual) else float(state.residual)

    def temperature(self, step: int) -> float:
        return float(self._schedule(np.float64(step)))

    def _schedule(self, step: Array) -> Array:
        temperature = self.hottest * (_COOLING if self.cooling else 1.0) ** step
        return temperature * (temperature >= (self._coldest if self.cooling else 0))

    def _gradients(self, members: Strategies, temperature: Array, draw: Draw) -> Parameters:
        """Each role's gradient of its own payoff, in units of the payoff range."""
        game = self.payoffs.game

        def values(played: Strategies) -> list[Curve]:
            profile = game.seated(played)
            return [self.payoffs.assess(profile, r, draw).actions for r in range(len(played))]

        def smooth() -> Parameters:
            layouts = [family.layout for family in self.families]
            played = tuple(
                smoothing.smoothed(m, layout, temperature)
                for m, layout in zip(members, layouts, strict=True)
            )
            blurs = [smoothing.blur(layout, temperature) for layout in layouts]
            return tuple(map(smoothing.gradient, self.families, members, values(played), blurs))

        def sharp() -> Parameters:
            if not (isinstance(self.payoffs, Drawn) and self.families[0].moves_edges):
                return tuple(map(smoothing.gradient, self.families, members, values(members)))
            profile, slopes = game.seated(members), self.payoffs.slopes
            return tuple(
                family.layout.span * slopes(profile, r, draw, self._window(family, members[r]))
                for r, family in enumerate(self.families)
            )

        if self.cooling:
            gradients = jax.lax.cond(temperature > 0, smooth, sharp)
        else:
            gradients = smooth() if self.hottest else sharp()
        return optax.tree.scale(1 / game.payoff_range, gradients)  # type: ignore[no-any-return]

    def _window(self, family: Family, member: Curve) -> Array:
        """How far from each boundary sampled cards count toward it: less near the axis's ends."""
        places = family.parameters(member)
        widest = _SOBOL_WINDOW if self._sobol else _RANDOM_WINDOW
        return jnp.clip(jnp.minimum(places, 1 - places) / 4, 2e-4, widest) * family.layout.span

    @property
    def _coldest(self) -> float:
        return _COLDEST_SAMPLED if self.payoffs.noisy else smoothing.COLDEST

    @property
    def _cooled(self) -> int:
        """The first step at the last temperature."""
        return ceil(log(self._coldest / self.hottest, _COOLING)) if self.cooling else 0

    @property
    def _settled(self) -> int:
        """The step from which sampled iterates are averaged."""
        return self.steps // 2 if self._sobol else self._cooled + _FULL_STEPS + _DAMPING

    @property
    def _sobol(self) -> bool:
        return isinstance(self.payoffs, Drawn) and self.payoffs.quasi

    def _parameters(self, members: Strategies) -> Parameters:
        return tuple(f.parameters(m) for f, m in zip(self.families, members, strict=True))

    def _members(self, parameters: Parameters, like: Strategies) -> Strategies:
        return tuple(f.build(x, m) for f, x, m in zip(self.families, parameters, like, strict=True))
