"""The commands. Each passes its options to the function of the Python API that does its job."""

from pathlib import Path
from typing import Annotated, Any

import typer

import evo
from evo.cli import options as o
from evo.cli import process, views
from evo.cli.console import progress_bar, say, show_json

NOT_CONVERGED = 1

app = typer.Typer(
    help="Evolve strategies in tournaments, and certify the equilibrium they reach.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"evotourney {version('evotourney')}")
        raise typer.Exit


@app.callback()
def _(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _start(flags: dict[str, Any], *kept: str) -> dict[str, Any]:
    """Set this process up for the flags, and return those that were given, as API arguments."""
    process.prepare(flags.get("coordinator"), flags.get("processes"), flags.get("process_id"))
    own = {"context", "game", "json", "coordinator", "processes", "process_id", *kept}
    return {key: value for key, value in flags.items() if key not in own and value is not None}


def _learn(
    context: typer.Context,
    game: o.MaybeGame = None,
    rules: o.Rule = None,
    method: o.Method = None,
    family: o.Family = None,
    payoffs: o.Payoffs = None,
    population: o.Population = None,
    games: o.Games = None,
    steps: o.Steps = None,
    tolerance: o.Tolerance = None,
    init: o.Init = None,
    seeds: o.Seeds = None,
    temperature: o.Temperature = None,
    mutation: o.Mutation = None,
    individuals: o.Individuals = None,
    intensity: o.Intensity = None,
    seed: o.Seed = None,
    config: o.Config = None,
    out: o.Out = None,
    device: o.Device = None,
    json: o.Json = False,
    coordinator: o.Coordinator = None,
    processes: o.Processes = None,
    process_id: o.ProcessId = None,
) -> int:
    given = _start(dict(locals()))
    with progress_bar() as listen:
        if context.info_name == "sweep":
            runs = evo.sweep(game, progress=listen, **given)
        else:
            given["out"] = out or _default_folder(game, config)
            runs = [evo.run(game, progress=listen, **given)]
    if context.info_name == "sweep":
        show_json({"runs": runs}) if json else views.sweep(runs)
    else:
        show_json(runs[0]) if json else views.run(runs[0])
    return NOT_CONVERGED * any(run.status != "converged" for run in runs)


def _default_folder(game: str | None, config: Path | None) -> Path:
    from evo.runs import settings, store

    stored = {} if config is None else settings.read_config(config)
    return Path(
        stored.get("out") or store.fresh_folder(Path("runs"), game or stored.get("game", ""))
    )


app.command(
    "run", help="Play a round robin, learn an equilibrium, and compare it with the analytic one."
)(_learn)


@app.command()
def tournament(
    game: o.Game,
    strategies: o.Entrants = None,
    rules: o.Rule = None,
    roster: o.Roster = None,
    population: Annotated[
        int | None,
        typer.Option(metavar="N", help="Enter an even grid of N thresholds.", show_default=False),
    ] = None,
    payoffs: o.Payoffs = None,
    games: o.Games = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Give each pairing its own deals.")
    ] = False,
    top: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Keep only the best N, in the tables too.", show_default=False
        ),
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the table here.", show_default=False)
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write an HTML page of the results here.", show_default=False
        ),
    ] = None,
    seed: o.Seed = None,
    device: o.Device = None,
    json: o.Json = False,
    coordinator: o.Coordinator = None,
    processes: o.Processes = None,
    process_id: o.ProcessId = None,
) -> None:
    """Play one round robin, and show the standings."""
    given = _start(dict(locals()), "strategies")
    with progress_bar() as listen:
        result = evo.round_robin(game, *strategies or (), progress=listen, **given)
    show_json(result) if json else views.tournament(result)


@app.command()
def evaluate(
    game: o.Game,
    strategies: o.Strategies,
    rules: o.Rule = None,
    card: Annotated[
        str | None,
        typer.Option(
            metavar="[SEAT[.DECISION]=]X",
            help="Say what each action is worth holding X.",
            show_default=False,
        ),
    ] = None,
    payoffs: o.Payoffs = None,
    games: o.Games = None,
    seed: o.Seed = None,
    device: o.Device = None,
    json: o.Json = False,
) -> None:
    """Show values, best replies and exploitability for one strategy per seat."""
    given = _start(dict(locals()), "strategies")
    result = evo.evaluate(game, *strategies, **given)
    show_json(result) if json else views.evaluation(result, card)


@app.command()
def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Runs' folders.", show_default=False)
    ],
    tolerance: o.Tolerance = None,
    json: o.Json = False,
) -> int:
    """Show learned against analytic for saved runs, side by side."""
    runs = evo.compare(*folders, tolerance=tolerance)
    show_json({"runs": runs}) if json else views.comparison(runs)
    return NOT_CONVERGED * (not all(run.agrees for run in runs))


@app.command()
def invade(
    game: o.Game,
    resident: Annotated[
        str, typer.Argument(help="The strategy of all but one.", show_default=False)
    ],
    mutant: Annotated[str, typer.Argument(help="The newcomer's strategy.", show_default=False)],
    rules: o.Rule = None,
    individuals: o.Individuals = None,
    intensity: o.Intensity = None,
    trials: Annotated[
        int | None,
        typer.Option(metavar="N", help="Simulated invasions (100,000).", show_default=False),
    ] = None,
    payoffs: o.Payoffs = None,
    games: o.Games = None,
    seed: o.Seed = None,
    device: o.Device = None,
    json: o.Json = False,
) -> None:
    """Show the chance that one mutant takes over a finite population."""
    given = _start(dict(locals()))
    result = evo.invade(game, **given)
    show_json(result) if json else views.invasion(result)


@app.command()
def resume(
    folder: o.Folder,
    device: o.Device = None,
    json: o.Json = False,
    coordinator: o.Coordinator = None,
    processes: o.Processes = None,
    process_id: o.ProcessId = None,
) -> int:
    """Finish an interrupted run."""
    given = _start(dict(locals()))
    with progress_bar() as listen:
        result = evo.resume(progress=listen, **given)
    show_json(result) if json else views.run(result)
    return NOT_CONVERGED * (result.status != "converged")


@app.command()
def report(folder: o.Folder, json: o.Json = False) -> None:
    """Write report.html and its figures into a run's folder."""
    page = evo.write_report(folder)
    show_json({"report": str(page)}) if json else say(f"Wrote {page}")


app.command("sweep", help="Run over a grid of rules, given as --rule KEY=A,B,C.")(_learn)


@app.command()
def export(
    game: o.Game,
    to: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="A .efg for the whole tree, or a .nfg for the entrants' table.",
            show_default=False,
        ),
    ],
    strategies: o.Entrants = None,
    rules: o.Rule = None,
    population: o.Population = None,
    roster: o.Roster = None,
    payoffs: o.Payoffs = None,
    games: o.Games = None,
    seed: o.Seed = None,
    device: o.Device = None,
    json: o.Json = False,
) -> None:
    """Write a game for Gambit or OpenSpiel."""
    given = _start(dict(locals()), "strategies")
    file = evo.export(game, *strategies or (), **given)
    show_json({"file": str(file)}) if json else say(f"Wrote {file}")


@app.command()
def games(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[GAME]...", help="By default, the built-in games.", show_default=False
        ),
    ] = None,
    rules: o.Rule = None,
    json: o.Json = False,
) -> None:
    """List what can be played: seats, decisions, rules and named strategies."""
    given = _start(dict(locals()), "names")
    found = evo.list_games(*names or (), **given)
    show_json({"games": found}) if json else views.games(found)


@app.command()
def devices(device: o.Device = None, json: o.Json = False) -> None:
    """Show what a run would use, and why."""
    given = _start(dict(locals()))
    found = evo.list_devices(**given)
    show_json(found) if json else views.devices(found)
