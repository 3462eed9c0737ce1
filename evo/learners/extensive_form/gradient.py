"""Exploitability descent (Lockhart and others, 2019): gradient steps on exploitability itself.

A function that climbs its own payoff in self-play circles an equilibrium. Exploitability is 0
exactly at the equilibria, so descending it does not circle. In a general-sum game it can have other
local minima, which the certificate then shows.
"""

from collections.abc import Callable, Container
from dataclasses import replace
from typing import ClassVar

from evo.core.best_response import swapped
from evo.core.finite import FinitePayoffs
from evo.learners import gradient
from evo.learners.extensive_form.barrier import barrier_weight
from evo.learners.gradient import Options
from evo.learners.optimizers import Point
from evo.learners.protocol import Task, Tick, affordable, finite
from evo.strategies.arrays import Array
from evo.strategies.parametric import Params, traced
from evo.strategies.pytree import combine, pytree

_FEWEST_STEPS, _MOST_STEPS, _BUDGET = 1000, 20_000, 2e10
_NETWORK_RATE, _FUNCTION_RATE = 0.005, 0.03


@pytree
class Gradient(gradient.Gradient):
    needs_best_responses: ClassVar[bool] = True

    @classmethod
    def suits(cls, task: Task, given: Container[str]) -> bool:
        """Whether the family is a network, or other functions on a tree for two opposed seats."""
        family, is_tree = task.families[0], isinstance(task.payoffs, FinitePayoffs)
        return family.is_network or (family.free_form and is_tree and task.game.units.opposed)

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        rule, rate = options.optimizer or "adam", options.learning_rate
        if rule == "adam" and rate is None:
            rate = _NETWORK_RATE if task.families[0].is_network else _FUNCTION_RATE
        return super().settled(task, replace(options, optimizer=rule, learning_rate=rate))

    @classmethod
    def _default_steps(cls, task: Task, options: Options) -> int:
        cost = 2 * task.payoffs.cost + 4 * sum(family.cost for family in task.families)
        return max(_FEWEST_STEPS, affordable(_MOST_STEPS, _BUDGET, cost))

    def _objectives(
        self, point: Point, fixed: Point, temperature: Array | None, tick: Tick
    ) -> list[Callable[[Params], Array]]:
        """Returns, for each role, minus the relative exploitability plus the fading barrier."""
        payoffs = finite(self.payoffs)
        behaviours = payoffs.behaviours(list(map(traced, self._played(point, fixed))))
        weight = barrier_weight(tick.step / self.steps)

        def of_role(role: int) -> Callable[[Params], Array]:
            def objective(own: Params) -> Array:
                strategy = self.families[role].apply(combine(own, fixed[role]))
                ours = payoffs.sets[role].behaviour(traced(strategy))
                seated = payoffs.game.seated(swapped(behaviours, role, ours))
                return weight * payoffs.barrier(ours, role) - payoffs.exploitability(
                    seated, relative=True
                )

            return objective

        return list(map(of_role, range(len(point))))
