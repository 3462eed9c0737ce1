"""Gradient play: every role climbs its own payoff at once, on smoothed payoffs that cool to sharp.

On sampled payoffs every gradient of one step uses the same fresh deals, steps shrink, and the
answer is the mean of the later iterates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, log
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import smoothing
from evo.core.engine import engine_of
from evo.core.game import Profile
from evo.core.payoffs import Objective, Payoffs
from evo.jax_utils.bits import Draw
from evo.learners import optimizers, protocol
from evo.learners.deferred import optax
from evo.learners.optimizers import Extragradient, Optimizer, Point, StepProblem, Transformation
from evo.learners.protocol import Learner, Start, Strategies, Task, Tick, affordable, counterfactual
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.families import Family
from evo.strategies.parametric import Params, sketched
from evo.strategies.pytree import Static, combine, partition, pytree

_COLD_START, _WARM_START, _COOLING = 0.05, 0.002, 0.8
_COLDEST_SAMPLED = 0.003
"""The lowest temperature on samples. Below it a smoothed step spans too few cards, so 0 is next."""
_FULL_STEPS, _DAMPING = 20, 12
"""On random deals, steps shrink as 1/(1 + t/12) once 20 are taken at the last temperature."""
_SOBOL_DAMPING = 1 / 8
"""On Sobol points, a boundary's steps shrink once, before averaging: large ones bias the mean."""
_OPTAX_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Options(protocol.Options):
    temperature: float | None = None
    """The width of the smoothing, held fixed if given. Otherwise it cools to zero."""
    optimizer: Any = None
    """A name, or an optax transformation."""
    learning_rate: float | None = None


class State(NamedTuple):
    point: Point
    fixed: Point
    """The rest of each role's parameters, which are not learned."""
    free: Point
    """1 for a parameter that may move, 0 for a boundary pinned to a jump."""
    optimizer: Any
    residual: Array
    mean: Point
    failed: Array
    """Whether the gradient at `point` is not a number."""


@pytree
class Gradient(Learner):
    payoffs: Payoffs
    families: Static[tuple[Family, ...]]
    optimizer: Optimizer
    hottest: Static[float]
    cooling: Static[bool]
    steps: int
    stride: int
    name: ClassVar[str] = "gradient"
    options_type: ClassVar[type[Options]] = Options
    state_format: ClassVar[int] = 2
    tolerance: ClassVar[float] = 1e-9
    uses_family: ClassVar[bool] = True

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        family, rule, rate = task.families[0], options.optimizer, options.learning_rate
        if options.temperature and (_is_smooth(task) or options.temperature < smoothing.COLDEST):
            hot = f", or {smoothing.COLDEST:g} or more" * (not _is_smooth(task))
            raise InputError(
                f"temperature is {options.temperature:g} for family {family.name}: use 0{hot}"
            )
        for each in task.families:
            each.check_gradient()
        rule = rule or ("optimistic-adam" if family.free_form else "extragradient")
        if isinstance(rule, str):
            if family.is_network and task.game.has_state and rule != "extragradient":
                rate = rate or optimizers.NAMED[rule][1] / 4  # a deep network saturates sooner
            rate = rate or (1.0 if rule == "extragradient" else optimizers.NAMED[rule][1])
        elif rate is not None:
            raise InputError(
                f"learning_rate is {rate:g}, but an optax optimizer has its own: set it there"
            )
        options = replace(options, optimizer=rule, learning_rate=rate)
        return replace(options, steps=options.steps or cls._default_steps(task, options))

    @classmethod
    def least_tolerance(cls, task: Task, options: Options) -> float:
        return cls.tolerance if options.optimizer == "extragradient" else _OPTAX_TOLERANCE

    @classmethod
    def _default_steps(cls, task: Task, options: Options) -> int:
        payoffs, family = task.payoffs, task.families[0]
        if family.free_form:
            return affordable(
                4000 if payoffs.noisy else 40_000,
                1.5e10,
                payoffs.cost + 4 * sum(x.cost for x in task.families),
            )
        if not payoffs.noisy:
            return affordable(20_000, 2.5e10, 2 * payoffs.cost)
        usual = 400 if not family.moves_edges else 160 if payoffs.quasi and task.warm else 512
        return (
            usual if task.game.is_linear else affordable(usual, 1e10, task.replicas * payoffs.cost)
        )

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        payoffs, family = task.payoffs, task.families[0]
        hottest = (_WARM_START * (5 if payoffs.noisy else 1)) if task.warm else _COLD_START
        if _is_smooth(task):
            hottest = 0.0
        elif family.moves_edges and payoffs.quasi and task.warm:
            hottest, payoffs = (
                0.0,
                payoffs.times(16),
            )  # Sobol points do best in few, large replicates
        elif family.moves_edges:  # only the cards near a boundary tell where it belongs
            payoffs = payoffs.times(4)
        cooling = options.temperature is None and hottest > 0
        hottest = hottest if options.temperature is None else options.temperature
        rate = options.learning_rate or 0.0
        optimizer: Optimizer = Extragradient(rate, payoffs.noisy)
        if options.optimizer != "extragradient":
            optimizer = Transformation(options.optimizer, rate, options.steps)
        learner = cls(payoffs, task.families, optimizer, hottest, cooling, options.steps, 1)
        stops = 128 if learner.wanders else 32
        return replace(learner, stride=cls._default_steps(task, options) // stops)

    @property
    def wanders(self) -> bool:
        steady = isinstance(self.optimizer, Extragradient) and not self.families[0].free_form
        return not (steady or self.payoffs.noisy or (self.hottest and not self.cooling))

    def init(self, start: Start | None, key: Array) -> State:
        rng = np.random.default_rng(key)
        point, fixed = partition(start or tuple(family.init(rng) for family in self.families))
        # Between whole cards there is no finer place to find, so a start may be the answer already.
        whole = start and self.cooling and all(f.layout.whole.all() for f in self.families)
        residual = np.float64(np.nan if whole else np.inf)
        free = jax.tree.map(np.ones_like, point)
        return State(point, fixed, free, self.optimizer.init(point), residual, point, np.False_)

    def init_replicas(self, starts: Sequence[Start | None], keys: Array) -> list[State]:
        states = list(map(self.init, starts, keys))
        boundaries = engine_of(self.payoffs.game).boundaries
        if not (boundaries and starts[0] and self.payoffs.quasi and self.families[0].moves_edges):
            return states

        def pinned(state: State) -> State:
            curves = tuple(map(sketched, self.strategies(state)))
            shape = jax.tree.structure(state.point)  # one array of boundaries for each role
            point, free = (jax.tree.unflatten(shape, x) for x in boundaries.pinned_to_jumps(curves))
            return state._replace(point=point, free=free, mean=point)

        distinct = {id(start): state for start, state in zip(starts, states, strict=True)}
        done = {key: pinned(state) for key, state in distinct.items()}
        return [done[id(start)] for start in starts]

    def step(self, state: State, tick: Tick) -> State:
        temperature, noisy = self._schedule(tick.step), self.payoffs.noisy
        dynamics = self._dynamics(state, temperature, tick)
        there, optimizer, distance = self.optimizer.step(state.point, state.optimizer, dynamics)
        failed = state.failed | ~jnp.isfinite(distance)
        there = optax.tree.where(failed, state.point, there)
        averaged = jnp.maximum(tick.step + 1 - self._settled, 1) if noisy else 1
        return state._replace(
            point=there,
            optimizer=optimizer,
            residual=jnp.where(self.cooling & (temperature > 0), jnp.inf, distance),
            mean=optax.incremental_update(there, state.mean, 1 / averaged),
            failed=failed,
        )

    def strategies(self, state: State) -> Strategies:
        if state.failed:
            for strategy in self._played(state.point, state.fixed):
                sketched(strategy)  # names the card, if the family returned no probability there
            raise InputError(
                f"the gradient of family {self.families[0].name}, or the optimizer's step, is nan "
                "or infinite: check divisions, logs and roots, or lower the learning rate"
            )
        return self._played(state.mean, state.fixed)

    def residual(self, state: State) -> float | None:
        # A function may go on sharpening for ever, and a schedule may begin with no steps at all.
        return None if self.wanders or np.isnan(state.residual) else float(state.residual)

    def temperature(self, step: int) -> float:
        return float(self._schedule(np.float64(step)))

    def _schedule(self, step: Array) -> Array:
        temperature = self.hottest * (_COOLING if self.cooling else 1.0) ** step
        return temperature * (temperature >= (self._coldest if self.cooling else 0))

    def _dynamics(self, state: State, temperature: Array, tick: Tick) -> StepProblem:
        def objectives(point: Point, hot: bool = False) -> list[Callable[[Params], Array]]:
            return self._objectives(point, state.fixed, temperature if hot else None, tick)

        def gradient(point: Point) -> Point:
            def at(hot: bool) -> Point:
                each = zip(objectives(point, hot), point, strict=True)
                return tuple(jax.grad(objective)(own) for objective, own in each)

            if self.cooling:
                found = jax.lax.cond(temperature > 0, lambda: at(True), lambda: at(False))
            else:
                found = at(self.hottest > 0)
            return optax.tree.mul(found, state.free)  # type: ignore[no-any-return]

        def constrain(point: Point) -> Point:
            each = zip(self.families, combine(point, state.fixed), strict=True)
            return partition(tuple(family.constrain(own) for family, own in each))[0]  # type: ignore[no-any-return]

        late = jnp.maximum(tick.step - self._cooled - _FULL_STEPS, 0) if self.payoffs.noisy else 0
        damping = 1 / (1 + late / _DAMPING)
        if self.payoffs.quasi:
            calm = self.families[0].moves_edges & (4 * tick.step >= 3 * self._settled)
            damping = jnp.where(calm, _SOBOL_DAMPING, 1)
        return StepProblem(objectives, gradient, constrain, damping, late == 0)

    def _objectives(
        self, point: Point, fixed: Point, temperature: Array | None, tick: Tick
    ) -> list[Callable[[Params], Array]]:
        """Returns each role's scaled payoff as a function of its own parameters."""
        payoffs, game, draw = self.payoffs, self.payoffs.game, tick.draw
        curves = list(map(payoffs.as_curve, self._played(point, fixed)))
        if temperature is not None:
            curves = [self._smoothed(role, x, temperature) for role, x in enumerate(curves)]

        def of_role(role: int, family: Family) -> Callable[[Params], Array]:
            if temperature is None:
                objective = payoffs.objective(game.seated(curves), role, draw)
            else:
                objective = self._smoothed_objective(role, game.seated(curves), temperature, draw)

            def payoff(own: Params) -> Array:
                strategy = family.apply(combine(own, fixed[role]))
                return objective(payoffs.as_curve(strategy)) / game.units.sizes[role]

            return payoff

        return [of_role(role, family) for role, family in enumerate(self.families)]

    def _smoothed(self, role: int, strategy: Curve, temperature: Array) -> Curve:
        blurred = smoothing.smoothed(strategy, self.families[role].layout, temperature)
        logit = self._logit_decisions(role)
        return smoothing.sharp_where(logit, strategy, blurred) if logit.any() else blurred

    def _smoothed_objective(
        self, role: int, profile: Profile, temperature: Array, draw: Draw
    ) -> Objective:
        found = counterfactual(self.payoffs).assess(profile, role, draw)
        layout = self.families[role].layout
        if not (logit := self._logit_decisions(role)).any():
            return smoothing.objective(found.actions, layout, temperature)
        in_payoffs = temperature * self.payoffs.game.units.sizes[role]
        values, pull = smoothing.logit_values(logit, found, profile[role], layout, in_payoffs)
        on_cards = smoothing.objective(values, layout, temperature)
        return lambda strategy: on_cards(strategy) + (pull * strategy.total()).sum()

    def _logit_decisions(self, role: int) -> Array:
        """Returns a mask (D,) of the decisions with logit smoothing: no card, fixed temperature."""
        family = self.families[role]
        applies = not (self.cooling or family.moves_edges)
        return np.array([applies and domain.blind for domain in family.layout.domains])

    def _played(self, point: Point, fixed: Point) -> Strategies:
        return tuple(f.apply(x) for f, x in zip(self.families, combine(point, fixed), strict=True))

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
        if self.families[0].free_form:  # only nearby parameters can be averaged
            return self.steps * 7 // 8
        if self.payoffs.quasi or not isinstance(self.optimizer, Extragradient):
            return self.steps // 2
        return self._cooled + _FULL_STEPS + _DAMPING


def _is_smooth(task: Task) -> bool:
    """Whether smoothing is skipped: for free-form families, and where payoffs are not linear."""
    return task.families[0].free_form or not task.game.is_linear
