"""Self-play in a loop of your own: two thresholds climb their payoffs to the golden ratio."""

import jax
import jax.numpy as jnp
import optax

import evo

payoff = evo.payoff_function("draw-or-stand", family="threshold")
optimizer = optax.adam(optax.cosine_decay_schedule(0.05, 500))


def step(carry, _):
    cuts, state = carry
    # Row i of the Jacobian is seat i's payoff, so the diagonal has each seat's own gradient.
    gradients = jax.jacobian(lambda cuts: payoff(*cuts))(cuts).diagonal()
    updates, state = optimizer.update(-gradients, state)
    cuts = optax.projections.projection_box(optax.apply_updates(cuts, updates), 0, 1)
    return (cuts, state), None


start = jnp.array([0.1, 0.9])
(cuts, _), _ = jax.lax.scan(step, (start, optimizer.init(start)), length=500)

found = evo.evaluate("draw-or-stand", *cuts)
print(f"thresholds {cuts}, exploitability {found.exploitability:.1e}")
assert found.exploitability < 1e-8
