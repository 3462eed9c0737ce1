"""A seat's exact best response from every state, by policy iteration on each level in turn.

Against opponents who go by the state alone, no strategy with a memory does better than this one.
"""

import numpy as np

from evo.engines.stochastic.chains import Chain
from evo.engines.stochastic.graph import Graph
from evo.engines.stochastic.steps import SLACK, Steps
from evo.listeners import if_slow
from evo.strategies.arrays import Array

_ROUNDING = 1e-15


def best_response(graph: Graph, profile: Array, values: Array, seat: int) -> tuple[Array, Array]:
    """Returns the profile with the seat's best response in it, and that seat's values (states,).

    `values` (states,) are the seat's under `profile`. They stand for every level before the first
    in which it can do better.
    """
    reply, best = profile.copy(), values[:, None].copy()
    for block in graph.each_block():
        payoffs = block.rewards[:, [seat]] + block.discount * (block.transitions @ best)
        own, now = profile[block.entries], values[block.states]
        if _improved(block, own, seat, payoffs[:, 0], now, graph.has_cycles) is not None:
            break
    else:
        return reply, values
    report = if_slow("finding a best reply")
    for steps in graph.each_level(block.first):
        outside = steps.payoffs_outside(best, steps.rewards[:, [seat]])
        found = policy_iteration(steps, profile[steps.entries], seat, outside[:, 0])
        reply[steps.entries], best[steps.states, 0] = found
        report(steps.states.stop / len(best), f"{steps.states.stop:,} states")
    return reply, np.maximum(best[:, 0], values)


def policy_iteration(
    steps: Steps, profile: Array, seat: int, outside: Array, values: Array | None = None
) -> tuple[Array, Array]:
    """Returns the profile after the seat's best response among these states, and its values (n,).

    `outside` (R,) is the seat's `Steps.payoffs_outside`. `values` are those of `profile`, if known.
    """

    def evaluated(profile: Array) -> Array:
        return Chain(steps, profile).values(outside[:, None])[:, 0]

    if not steps.inner.nnz:
        reply = steps.best_reply(profile, seat, outside)
        return reply, evaluated(reply)
    values = highest = evaluated(profile) if values is None else values
    while (
        reply := _improved(steps, profile, seat, steps.payoffs(outside, values), values)
    ) is not None:
        found = evaluated(reply)
        if not (found - highest > SLACK * np.abs(found)).any():  # the change was only rounding
            if (reply := _stalling(steps, profile, seat, values)) is None:
                break
            found = evaluated(reply)
        profile, values, highest = reply, found, np.maximum(highest, found)
    return profile, highest


def _improved(
    steps: Steps, profile: Array, seat: int, payoffs: Array, values: Array, cycles: bool = True
) -> Array | None:
    """Returns a profile that is better for the seat in some state, or None if there is none."""
    reply = steps.best_reply(profile, seat, payoffs)
    if reply is not profile:
        return reply
    return _stalling(steps, profile, seat, values) if cycles else None


def _stalling(steps: Steps, profile: Array, seat: int, values: Array) -> Array | None:
    """Returns a profile in which the seat stays for ever, at no cost, where it would lose; or None.

    Bellman's equation cannot see this gain, as one more round of a cycle ties with leaving it.
    """
    staying = values < -_ROUNDING * np.abs(steps.rewards[:, seat]).max(initial=0)
    if steps.discount < 1 or not steps.inner.nnz or not staying.any():
        return None
    is_risky = steps.leaves | (steps.rewards[:, seat] != 0)
    while staying.any():
        risks = 1.0 * (is_risky | (steps.inner @ ~staying > 0))
        reply = steps.best_reply(profile, seat, -risks)
        remaining = staying & (steps.by_state(steps.weights(reply) * risks) == 0)
        if remaining.sum() == staying.sum():
            return np.where(staying[steps.sets.states[steps.entry_sets]], reply, profile)
        staying = remaining
    return None
