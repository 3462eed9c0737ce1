"""Judge a run against a tolerance, from its saved figures alone."""

import math

from evo.algebra.spelling import pretty
from evo.results import Repeat, Run, Seat


def worst_exploitability(run: Run) -> float:
    """The figure that convergence is judged by: an interval's upper end, or the worst repeat."""
    each: tuple[Run | Repeat, ...] = (run, *(run.repeats or ()))
    return max(max(one.exploitability_interval or [one.exploitability]) for one in each)


def agrees(run: Run, tolerance: float) -> bool:
    """Whether it is within `tolerance`, and as near the known answer as that implies.

    Exploitability is quadratic near a smooth optimum, so strategies may be off by about
    √tolerance. Where equilibria are not unique, strategies are not compared.
    """
    if worst_exploitability(run) > tolerance * run.payoff_range:
        return False
    if run.analytic is None or run.analytic.solved:
        return True
    slack = 10 * math.sqrt(tolerance)
    for ours, known in zip(run.seats, run.analytic.seats, strict=True):
        if ours.value is not None and known.value is not None:
            allowed = slack / 10 * run.payoff_range + 4 * (ours.value_stderr or 0)
            if abs(ours.value - known.value) > allowed:
                return False
    cuts = [abs(cut) for seat in run.analytic.seats for cut in seat.thresholds if cut is not None]
    return not run.analytic.unique or (run.analytic.error or 0) <= slack * max([1, *cuts])


def sentence(run: Run) -> str:
    """The status, with the figures behind it."""
    kept = f" This is the table from {run.kept}: intervals did worse." if run.kept else ""
    return _status(run) + kept


def exact_value(seat: Seat) -> str:
    """A sentence for a value that has a closed form."""
    form, who = seat.exact_value or "", seat.name[:1].upper() + seat.name[1:]
    return f"{who}'s value is exactly {'a ' * form.startswith('root')}{pretty(form)}."


def _status(run: Run) -> str:
    allowed = f"tolerance {run.tolerance:g}"
    if run.payoff_range != 1:
        allowed += f" × payoff range {run.payoff_range:.4g}"
    low, high = run.exploitability_interval or (0, 0)
    estimated = low < high or run.certificate == "estimated"
    figure = (
        f"exploitability {'at most ' * estimated}{worst_exploitability(run):.2g} "
        f"({run.certificate})"
    )
    if run.status == "converged":
        caveat = " A seat forgets something that matters, so a better reply may exist."
        caveat *= run.certificate == "restricted"
        return f"Converged: {figure} is within {allowed}.{caveat}"
    why = {
        "biased": "A fixed temperature biases the answer: leave out --temperature.",
        "above-tolerance": "Run it again with this --tolerance, or another --method.",
        "stalled": "The method stalled: try another --method or --family.",
    }.get(run.status, "The run is unfinished: allow more --steps, or try another --method.")
    return f"Not converged: {figure} is above {allowed}. {why}"
