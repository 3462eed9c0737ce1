"""CMA-ES from evosax (pip install evosax) finds the opener's two betting regions in poker.

The opener bets outside an interval. Its fitness is its worst payoff over a grid of callers, so
the fittest strategy is the maximin one: bluff below 1/9, bet above 7/9, and win 1/9.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
from evosax.algorithms import CMA_ES

import evo

poker = Path(__file__).parents[1] / "von_neumann_poker.py"
payoff = evo.payoff_function(poker, family="intervals", games=2**13)
callers = jnp.linspace(0, 1, 19)[:, None]  # each folds up to its one boundary


def loss(boundaries):
    return -jax.vmap(lambda caller: payoff(jnp.sort(boundaries), caller)[0])(callers).min()


search = CMA_ES(population_size=16, solution=jnp.zeros(2))
settings = search.default_params.replace(std_init=0.2)


def generation(state, key):
    ask_key, tell_key = jax.random.split(key)
    population, state = search.ask(ask_key, state, settings)
    return search.tell(tell_key, population, jax.vmap(loss)(population), state, settings)


first_key, later_key = jax.random.split(jax.random.key(0))
start = search.init(first_key, jnp.array([0.4, 0.6]), settings)
state, _ = jax.lax.scan(generation, start, jax.random.split(later_key, 60))

bluffs, bets = jnp.sort(state.mean)
print(f"bets below {bluffs:.3f} and above {bets:.3f}, and wins {-loss(state.mean):.4f}")
assert abs(bluffs - 1 / 9) < 0.03
assert abs(bets - 7 / 9) < 0.03
