"""Sum an evolution up: by an exact chain where there is one, and otherwise from its record."""

from dataclasses import replace

import numpy as np

from evo import results
from evo.dynamics import chains, rare_mutation
from evo.dynamics.error_bars import estimate
from evo.evolving.job import Job
from evo.evolving.plan import Members, on_sampling
from evo.evolving.simulating import Record, stretches
from evo.inputs.graphs import is_named
from evo.strategies.arrays import Array

_REDRAWS, _MOST_REDRAWN = 32, 128
_UNMIXED = (
    "The populations have not forgotten how they began, and the error bars are widened for that. "
    "More --steps, or more --mutation, would settle the long run."
)
_TRAPPED = (
    "The exact chain has states that take over 1e150 steps to leave, so it was simulated instead. "
    "Use fewer --individuals, a lower --intensity, or --process rare-mutation."
)
_UNSETTLED = (
    "The shares are still changing, and the error bars are widened for that: use more --steps."
)


def of_limit(job: Job) -> results.Evolution:
    """Returns the limit of rare mutations among listed strategies."""
    plan, request = job.plan, job.plan.request
    assert plan.measured is not None
    game, errors, counted = plan.measured
    setting = request.individuals or 0, request.intensity or 0.0
    found, redrawn = rare_mutation.limit(game, *setting), []
    if on_sampling(plan.measured) and found.weights.size <= _MOST_REDRAWN:
        rng = np.random.default_rng(0)
        for _ in range(_REDRAWS):  # what the payoffs' own error does to the answer
            tables = tuple(map(rng.normal, game.tables, errors.tables))
            redrawn.append(rare_mutation.limit(replace(game, tables=tables), *setting))

    def cooperation(role: int) -> float | None:
        if counted is None:
            return None
        rates = counted.tables[role]
        rates = rates.diagonal() if len(counted.tables) == 1 else rates if role else rates.T
        return float((found.weights * rates).sum())

    def population(role: int, members: Members) -> results.Abundances:
        spread = np.std([x.abundance(role) for x in redrawn], axis=0, ddof=1) if redrawn else None
        return results.Abundances(
            name=members.name,
            strategies=members.strategies,
            abundance=_listed(found.abundance(role)),
            abundance_stderr=None if spread is None else _listed(spread),
            end=_listed(found.abundance(role)),
            fixation=tuple(map(_listed, found.fixation[role])),
            cooperation=cooperation(role),
        )

    populations = [population(*each) for each in enumerate(plan.members)]
    return _evolution(job, populations, plan.notes, is_exact=True)


def of_record(job: Job, record: Record, starts: Array) -> results.Evolution:
    """Returns the outcome of a finished simulation. `starts` (S,) is the kind of each seed's."""
    plan, process, lengths = job.plan, job.plan.process, np.diff(stretches(job.steps))
    assert process is not None
    means = np.diff(record.lists["totals"], axis=0) / lengths[:, None, None]
    found, notes = estimate(means, lengths, starts), plan.notes
    exact = chains.long_run(chains.chain_of(plan.solved), found.mean) if plan.solved else None
    if plan.solved and exact is None:
        notes += (_TRAPPED,)
    mean = found.mean if exact is None else exact
    is_one_orbit = plan.request.process == "replicator" and job.seeds == 1
    stderr = None if exact is not None or is_one_orbit else found.stderr
    if not found.has_mixed and stderr is not None and not plan.solved:
        is_ergodic = plan.request.mutation or plan.request.process == "rare-mutation"
        notes += (_UNMIXED if is_ergodic else _UNSETTLED,)
    last, carried = np.asarray(record.batch.last).mean(axis=0), process.traits(record.batch.state)
    bounds = np.cumsum([0, *(len(members.strategies) for members in plan.members)])

    def population(role: int, members: Members) -> results.Abundances:
        own, rate = slice(bounds[role], bounds[role + 1]), bounds[-1] + role
        population = results.Abundances(
            name=members.name,
            strategies=members.strategies,
            abundance=_listed(mean[own]),
            abundance_stderr=None if stderr is None else _listed(stderr[own]),
            end=_listed(last[own]),
        )
        if plan.counts_cooperation:
            error = None if stderr is None else float(stderr[rate])
            population = replace(
                population, cooperation=float(mean[rate]), cooperation_stderr=error
            )
        if not carried:
            return population
        first = len(mean) - sum(own.shape[-1] for own in carried[role:])
        averages = slice(first, first + carried[role].shape[-1])
        return _with_traits(
            population, members, carried[role], mean[averages], found.stderr[averages]
        )

    populations = [population(*each) for each in enumerate(plan.members)]
    evolution = _evolution(job, populations, notes, is_exact=exact is not None)
    return replace(evolution, steps=job.steps, seeds=job.seeds, seconds=record.seconds)


def _with_traits(
    found: results.Abundances, members: Members, traits: Array, averages: Array, stderr: Array
) -> results.Abundances:
    assert members.traits is not None
    shown = members.traits.shown(np.asarray(traits, float))
    means, quantiles = shown.mean(axis=1), np.quantile(shown, np.arange(101) / 100, axis=(0, 1))
    spread = means.std(axis=0, ddof=1) / len(means) ** 0.5 if len(means) > 1 else None
    return replace(
        found,
        trait_averages=_listed(members.traits.shown(averages)),
        trait_averages_stderr=_listed(
            members.traits.shown(stderr) - members.traits.shown(0 * stderr)
        ),
        trait_names=members.traits.names,
        traits=tuple(map(_listed, quantiles.T)),
        trait_means=_listed(means.mean(axis=0)),
        trait_means_stderr=None if spread is None else _listed(spread),
    )


def _evolution(
    job: Job, populations: list[results.Abundances], notes: tuple[str, ...], *, is_exact: bool
) -> results.Evolution:
    request, graph = job.plan.request, job.plan.request.graph
    if graph is not None and not is_named(graph):
        graph = "your own"
    return results.Evolution(
        game=job.loaded.game.name,
        rules=dict(job.loaded.game.rules),
        process=request.process,
        graph=graph,
        self_play=bool(request.self_play),
        individuals=request.individuals,
        intensity=request.intensity,
        mutation=request.mutation,
        mutation_size=request.mutation_size,
        seed=request.seed,
        device=job.device,
        exact=is_exact,
        populations=tuple(populations),
        notes=notes,
    )


def _listed(values: Array) -> tuple[float, ...]:
    return tuple(np.asarray(values, float).tolist())
