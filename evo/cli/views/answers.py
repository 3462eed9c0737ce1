"""Show how given strategies fare: an evaluation, or an invasion."""

from evo import results
from evo.cli.console import say, show_table
from evo.cli.views.wording import figure, say_why_estimated, say_words
from evo.tournament.labels import short


def evaluation(result: results.Evaluation, card: str | None) -> None:
    if result.actions is not None:
        errors = result.actions_stderr or {}
        say(f"Holding {(card or '').rpartition('=')[2]} at {result.decision}", "bold")
        show_table(
            ["action", "mean payoff"],
            ([a, figure(x, errors.get(a))] for a, x in result.actions.items()),
        )
        best = [
            a
            for a, x in result.actions.items()
            if x >= max(result.actions.values()) - 1e-12 - 2 * errors.get(a, 0)
        ]
        say(f"Best: {' or '.join(best)}.", "bold green")
        say()
    replies = [seat.best_reply or seat for seat in result.seats]
    show_table(
        ["seat", "strategy", "value", "best reply's value"],
        (
            [
                seat.name,
                short(seat.strategy or ""),
                figure(seat.value, seat.value_stderr),
                figure(reply.value, seat.value_stderr),
            ]
            for seat, reply in zip(result.seats, replies, strict=True)
        ),
        texts=2,
    )
    say()
    say("Best replies", "bold")
    say_words(replies)
    say()
    interval = result.exploitability_interval
    say_why_estimated(result.estimated_because)
    within = (
        ""
        if interval is None or result.certificate == "exact"
        else f", between {interval[0]:.2g} and {interval[1]:.2g}"
    )
    say(f"Exploitability {result.exploitability:.6g} ({result.certificate}{within})")


def invasion(result: results.Invasion) -> None:
    say(
        f"The chance that one mutant takes over {result.individuals:,} individuals, at intensity "
        f"{result.intensity:g}",
        "bold",
    )
    simulated = (
        "they coexist too long"
        if result.simulated is None
        else figure(result.simulated, result.stderr)
    )
    exact = (
        figure(result.exact, result.exact_stderr) if result.exact_stderr else f"{result.exact:.6g}"
    )
    rows = [
        ["exact", exact],
        [f"simulated {result.trials:,} times", simulated],
        ["a neutral mutant's", f"{1 / result.individuals:.6g}"],
    ]
    show_table(["", "chance"], rows)
