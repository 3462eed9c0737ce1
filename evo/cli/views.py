"""Results as a person reads them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evo.cli.console import say, show_table

if TYPE_CHECKING:
    from evo import results

_MOST_ROWS = 30
_MOST_COLUMNS = 6
_LONGEST_STRATEGY = 28


def run(result: results.Run) -> None:
    from evo.runs import verdict

    opening = result.tournament
    say(
        f"{_title(result)}: "
        f"{result.payoffs} payoffs, seed {result.seed}, on the {result.device.upper()}",
        "bold",
    )
    leader = opening.standings[0]
    say(
        f"Round robin: {opening.entrants:,} strategies on {opening.games:,} shared deals; "
        f"{_short(leader.strategy)} scores best."
    )
    say()
    show_table(
        ["stage", "steps", "seconds", "exploitability"],
        (
            [s.method, f"{s.steps:,}", f"{s.seconds:.1f}", f"{s.exploitability:.1e}"]
            for s in result.stages
        ),
    )
    say()
    figures = list(_figures(result))
    header = ["", "learned", "analytic", "difference"][: 4 if result.analytic else 2]
    show_table(header, (row[: len(header)] for row in figures))
    if result.spread:
        say()
        show_table(
            [f"over {len(result.repeats or ())} repeats", "mean", "deviation"],
            ([s.figure, f"{s.mean:.10g}", f"{s.deviation:.1e}"] for s in result.spread),
        )
    say()
    _words(result.seats)
    say()
    if result.analytic and not result.analytic.unique:
        say("This game has other equilibria, so judge by the value and the exploitability.")
    say(verdict.sentence(result), "bold green" if result.status == "converged" else "bold yellow")
    if result.status == "converged" and not result.agrees:
        say(
            "It differs from the known answer: check that answer, and whether it is unique.",
            "yellow",
        )
    if result.run_dir:
        say(f"Saved in {result.run_dir}")


def comparison(runs: Sequence[results.Run]) -> None:
    from evo.runs import verdict

    for title in dict.fromkeys(map(_title, runs)):
        group = {index + 1: run for index, run in enumerate(runs) if _title(run) == title}
        columns = [{row[0]: row for row in _figures(run)} for run in group.values()]
        labels = dict.fromkeys(label for column in columns for label in column)
        rows = []
        for label in labels:
            found = [column.get(label, [label, "", "", ""]) for column in columns]
            rows.append(
                [label, max((row[2] for row in found), key=len), *(row[1] for row in found)]
            )
            if any(row[3] for row in found):
                rows.append(["  difference", "", *(row[3] for row in found)])
        say(title, "bold")
        show_table(["", "analytic", *(f"run {number}" for number in group)], rows)
        say()
    for number, run in enumerate(runs, 1):
        say(
            f"run {number} {'passes' if run.agrees else 'fails'}: "
            f"{run.run_dir} ({', '.join(s.method for s in run.stages)})",
            "green" if run.agrees else "yellow",
        )
        say(f"  {verdict.sentence(run)}")
        if run.status == "converged" and not run.agrees:
            say("  It differs from the known answer.")


def sweep(runs: Sequence[results.Run]) -> None:
    varied = [key for key in runs[0].rules if len({run.rules[key] for run in runs}) > 1]

    def row(run: results.Run) -> list[str]:
        _, learned, analytic, _ = next(_figures(run))
        return [
            *(_rule(run.rules[key]) for key in varied),
            run.status,
            learned,
            analytic,
            f"{run.exploitability:.1e}",
        ]

    show_table(
        [*varied, "status", next(_figures(runs[0]))[0], "analytic", "exploitability"],
        map(row, runs),
        texts=len(varied) + 1,
    )
    say(f"\nSaved in {Path(runs[0].run_dir or '').parent}, with sweep.csv and sweep.png".strip())


def tournament(result: results.Tournament) -> None:
    deals = (
        "exact payoffs"
        if result.deals == "exact"
        else f"{result.games:,} {result.deals} deals per pairing"
    )
    say(f"Round robin on {deals}, in {result.seconds:.1f} s", "bold")
    seats = dict.fromkeys(standing.seat for standing in result.standings)
    for seat in seats:
        standings = [s for s in result.standings if s.seat == seat]
        say()
        _standings(standings, f"{seat}'s strategy" if len(seats) > 1 else "strategy")
    if max(result.payoffs.shape) <= _MOST_COLUMNS and result.columns != ("payoff",):
        rows, columns = result.labels()
        say()
        show_table(
            ["row's payoff", *map(_short, columns)],
            (
                [_short(name), *(f"{x:.4f}" for x in row)]
                for name, row in zip(rows, result.payoffs, strict=True)
            ),
        )
        if result.deals != "exact":
            say(f"Each cell's standard error is at most {result.stderr.max():.1e}.")
    if result.notes:
        say()
    for note in result.notes:
        say(note)


def evaluation(result: results.Evaluation, card: str | None) -> None:
    if result.actions is not None:
        errors = result.actions_stderr or {}
        show_table(
            [f"holding {card}", "worth"],
            ([a, _figure(x, errors.get(a))] for a, x in result.actions.items()),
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
                _short(seat.strategy or ""),
                _figure(seat.value, seat.value_stderr),
                _figure(reply.value, seat.value_stderr),
            ]
            for seat, reply in zip(result.seats, replies, strict=True)
        ),
        texts=2,
    )
    say()
    say("Best replies", "bold")
    _words(replies)
    say()
    interval = result.exploitability_interval
    within = "" if interval is None else f", between {interval[0]:.2g} and {interval[1]:.2g}"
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
        else _figure(result.simulated, result.stderr)
    )
    exact = (
        _figure(result.exact, result.exact_stderr) if result.exact_stderr else f"{result.exact:.6g}"
    )
    rows = [
        ["exact", exact],
        [f"simulated {result.trials:,} times", simulated],
        ["a neutral mutant's", f"{1 / result.individuals:.6g}"],
    ]
    show_table(["", "chance"], rows)


def games(found: Sequence[results.GameInfo]) -> None:
    for index, game in enumerate(found):
        if index:
            say()
        say(game.name, "bold")
        if game.summary:
            say(f"  {game.summary}")
        seats = (
            {", ".join(game.seats): next(iter(game.seats.values()))}
            if game.symmetric
            else game.seats
        )
        for seat, decisions in seats.items():
            for decision in decisions[:_MOST_ROWS]:
                actions = (
                    decision.actions if len(decision.actions) <= 8 else (*decision.actions[:7], "…")
                )
                cards = decision.cards
                seen = (
                    "nothing"
                    if cards is None
                    else f"a {'whole ' * decision.whole}number from {cards[0]:g} to {cards[1]:g}"
                )
                say(f"  {seat}: {decision.name} ({' or '.join(actions)}), seeing {seen}")
        if game.rules:
            limits = {key: f" ({low:g} to {high:g})" for key, (low, high) in game.limits.items()}
            say(
                "  rules: "
                + ", ".join(f"{k}={_rule(v)}{limits.get(k, '')}" for k, v in game.rules.items())
            )
        say(f"  named strategies: {', '.join(game.strategies)}")


def devices(found: results.Devices) -> None:
    names = ", ".join(f"{count} × {name}" for name, count in Counter(found.names).items())
    say(f"Runs use the {found.device.upper()} ({names}), because {found.reason}.")


def _figures(result: results.Run) -> Iterator[list[str]]:
    """Rows of label, learned, analytic and difference."""
    seats = _distinct(result.seats)
    known = result.analytic.seats if result.analytic else [None] * len(seats)
    for seat, ideal in zip(seats, known, strict=False):
        blank = (None,) * len(seat.thresholds)
        targets, exact = (
            (ideal.thresholds, ideal.exact_thresholds or blank) if ideal else (blank, blank)
        )
        for d, learned in enumerate(seat.thresholds[:_MOST_ROWS]):
            if learned is not None:
                label = f"{seat.name}'s threshold" + f" {d + 1}" * (len(blank) > 1)
                yield _row(
                    label, learned, (seat.thresholds_stderr or blank)[d], targets[d], exact[d]
                )
    for seat, ideal in zip(seats, known, strict=False):
        yield _row(
            f"{seat.name}'s value",
            seat.value,
            seat.value_stderr,
            ideal.value if ideal else None,
            ideal.exact_value if ideal else None,
        )
    if result.analytic and result.analytic.error is not None and None in seats[0].thresholds:
        yield ["area between strategies", "", "", f"{result.analytic.error:.1e}"]
    yield ["exploitability", f"{result.exploitability:.1e}", "", ""]


def _row(
    label: str, learned: float | None, stderr: float | None, known: float | None, exact: str | None
) -> list[str]:
    difference = "" if known is None or learned is None else f"{abs(learned - known):.1e}"
    return [
        label,
        _figure(learned, stderr),
        exact if exact and len(exact) <= 20 else _figure(known),
        difference,
    ]


def _standings(standings: Sequence[results.Standing], heading: str) -> None:
    named = any(s.name for s in standings)
    formats = {
        "elo": ("Elo", ".0f"),
        "nash_weight": ("Nash", ".3f"),
        "alpha_rank": ("α-Rank", ".3f"),
    }
    formats = {key: form for key, form in formats.items() if getattr(standings[0], key) is not None}
    # Further down a long list, show those that a rating favours, and everyone with a name.
    shown = [
        (place, s)
        for place, s in enumerate(standings, 1)
        if place <= _MOST_ROWS or s.name or max(s.nash_weight or 0, s.alpha_rank or 0) >= 0.05
    ]
    show_table(
        ["#", *["name"] * named, heading, "mean score", *(title for title, _ in formats.values())],
        (
            [
                str(place),
                *[_short(s.name or "")] * named,
                _short(s.strategy),
                f"{s.score:.5f}" + (f" ± {s.score_stderr:.5f}" if s.score_stderr else ""),
                *(format(getattr(s, key), form) for key, (_, form) in formats.items()),
            ]
            for place, s in shown
        ),
        texts=2 + named,
    )
    if len(shown) < len(standings):
        say(f"… and {len(standings) - len(shown):,} more, which --json lists.")


def _words(seats: Sequence[results.Seat]) -> None:
    distinct = _distinct(seats)
    for seat in distinct:
        for sentence in seat.words[:_MOST_ROWS]:
            say(sentence)
        if len(seat.words) > _MOST_ROWS:
            say(f"… and {len(seat.words) - _MOST_ROWS:,} more decisions, which --json lists.")
    if len(distinct) < len(seats):
        say("So does " + ("every other seat." if len(seats) > 2 else f"{seats[1].name}."))


def _distinct(seats: Sequence[results.Seat]) -> Sequence[results.Seat]:
    """Only the first, if all are alike."""
    return seats[:1] if len({(seat.strategy, seat.value) for seat in seats}) == 1 else seats


def _figure(value: float | None, stderr: float | None = None) -> str:
    if value is None:
        return ""
    return f"{value:.6f} ± {stderr:.1g}" if stderr else f"{round(value, 12) + 0.0:.12g}"


def _title(result: results.Run) -> str:
    rules = ", ".join(
        f"{key}={_rule(v)}" for key, v in result.rules.items() if v not in (None, False)
    )
    return f"{result.game} ({rules})" if rules else result.game


def _rule(value: object) -> str:
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def _short(text: str) -> str:
    text = re.sub(r"\d+\.\d{7,}", lambda match: f"{float(match[0]):.6g}", text)
    return text if len(text) <= _LONGEST_STRATEGY else text[: _LONGEST_STRATEGY - 1] + "…"
