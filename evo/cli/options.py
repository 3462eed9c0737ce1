"""The command line's options, each declared once."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(name: str, value: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=value, help=help, show_default=False, rich_help_panel=panel)


_GAME_HELP = "draw-or-stand, higher-lower, le-her, a game's .py file, or a payoff table."
Game = Annotated[str, typer.Argument(metavar="GAME", help=_GAME_HELP, show_default=False)]
MaybeGame = Annotated[
    str | None, typer.Argument(metavar="GAME", help=_GAME_HELP, show_default=False)
]
_STRATEGY_HELP = "Such as 0.5, 7/12, mixed:0..1, table:1,0.5,0, golden or paul=threshold:6."
Strategies = Annotated[
    list[str], typer.Argument(metavar="STRATEGY...", help=_STRATEGY_HELP, show_default=False)
]
Entrants = Annotated[
    list[str] | None,
    typer.Argument(metavar="[STRATEGY]...", help=_STRATEGY_HELP, show_default=False),
]
Folder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.", show_default=False)]

Rule = Annotated[list[str] | None, _option("--rule", "KEY=VALUE", "Change a rule; repeatable.")]
Seed = Annotated[int | None, _option("--seed", "N", "Seed for all randomness (0).")]
Device = Annotated[str | None, _option("--device", "KIND", "auto (the default), cpu or gpu.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Payoffs = Annotated[
    str | None, _option("--payoffs", "KIND", "exact, or sampled from simulated games.")
]
Population = Annotated[int | None, _option("--population", "N", "Strategies per seat.")]
Games = Annotated[int | None, _option("--games", "N", "Simulated games per pairing.")]
Tolerance = Annotated[
    float | None,
    _option(
        "--tolerance",
        "X",
        "Exploitability that counts as converged, as a share of the payoff range.",
    ),
]
Roster = Annotated[Path | None, _option("--roster", "FILE", "A CSV or TSV of name and strategy.")]
Config = Annotated[Path | None, _option("--config", "FILE", "Read settings from TOML. Flags win.")]
Out = Annotated[Path | None, _option("--out", "DIR", "Where to save.")]

_LEARNING = "Learning"
Method = Annotated[
    str | None,
    _option(
        "--method",
        "M,...",
        "Stages in order: "
        "fictitious-play, gradient, evolution, replicator, moran, double-oracle, regret.",
        _LEARNING,
    ),
]
Family = Annotated[
    str | None, _option("--family", "NAME", "threshold, mixed, table or intervals.", _LEARNING)
]
Steps = Annotated[int | None, _option("--steps", "N", "The most steps per stage.", _LEARNING)]
Init = Annotated[
    list[str] | None,
    _option("--init", "STRATEGY", "Start from this; repeatable, by seat.", _LEARNING),
]
Seeds = Annotated[
    int | None, _option("--seeds", "N", "Independent repeats, run as one batch.", _LEARNING)
]
Temperature = Annotated[
    float | None, _option("--temperature", "X", "Hold gradient's smoothing fixed.", _LEARNING)
]
Mutation = Annotated[
    float | None,
    _option(
        "--mutation", "X", "Rate for replicator and moran; first step for evolution.", _LEARNING
    ),
]
Individuals = Annotated[
    int | None, _option("--individuals", "N", "Size of a finite population (100).", _LEARNING)
]
Intensity = Annotated[
    float | None, _option("--intensity", "X", "Strength of selection in it.", _LEARNING)
]

_CLUSTER = "Many machines"
Coordinator = Annotated[
    str | None, _option("--coordinator", "HOST:PORT", "Where process 0 listens.", _CLUSTER)
]
Processes = Annotated[
    int | None, _option("--processes", "N", "How many processes take part.", _CLUSTER)
]
ProcessId = Annotated[int | None, _option("--process-id", "I", "This process, from 0.", _CLUSTER)]
