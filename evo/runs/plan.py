"""Choose what the settings leave open: methods, families, payoffs and tolerances."""

from dataclasses import dataclass

from evo.inputs.settings import Settings, checked
from evo.learners import learner_class
from evo.learners.protocol import REPLICAS, Learner
from evo.payoffs import checks, estimates, smoothing, sources
from evo.payoffs.compiling import power_of_two
from evo.payoffs.sources import Drawn, Payoffs
from evo.rules.protocol import Game
from strategies.errors import InputError
from strategies.families import FAMILIES, Family

MOST_POPULATION = 4097
_BINNED_TOLERANCE = 1e-5
_LEAST_TOLERANCE = {"exact": 0, "sampled": 2e-4, "estimated": 2e-4}
_FINE_METHODS = ("gradient", "evolution")
"""These place a boundary more finely than any bin, so they need the cards themselves."""
_OPTIONS_OF = {
    "temperature": ("gradient",),
    "individuals": ("moran",),
    "intensity": ("moran",),
    "mutation": ("evolution", "replicator", "moran"),
}


@dataclass(frozen=True)
class PlannedStage:
    method: type[Learner]
    families: tuple[Family, ...]
    tolerance: float


@dataclass(frozen=True)
class Plan:
    game: Game
    settings: Settings
    stages: tuple[PlannedStage, ...]
    kind: str
    """What the learners are given: "exact", "sampled" or quasi-Monte Carlo "estimated" payoffs."""

    @property
    def allowed(self) -> float:
        """The most exploitability that counts as converged."""
        return self.stages[-1].tolerance * self.game.payoff_range

    @property
    def sharpens_table(self) -> bool:
        """Whether the last stage only turns a table into intervals, to place them more finely."""
        names = [stage.families[0].name for stage in self.stages[-2:]]
        plain = self.kind == "estimated" and not self.settings.temperature
        return plain and names == ["table", "intervals"]

    def payoffs(self, stage: PlannedStage) -> Payoffs:
        game, imperfect_recall = self.game, checks.has_imperfect_recall(self.game)
        if self.kind == "exact":
            exact = sources.exact(game, imperfect_recall=imperfect_recall)
            assert exact is not None
            return exact
        if self.kind == "estimated" and stage.method.name not in _FINE_METHODS:
            return estimates.binned(game, self.settings.seed, imperfect_recall)
        quasi, work = self.kind == "estimated", game.play.size * len(game.roles)
        deals = stage.method.deals / work
        if self.settings.games is not None and not quasi:
            deals = self.settings.games / REPLICAS
        return Drawn(
            game=game,
            deals=power_of_two(max(deals, 16)),
            quasi=quasi,
            imperfect_recall=imperfect_recall,
        )


def plan(game: Game, settings: Settings) -> Plan:
    """Raises `InputError` for settings that do not fit the game."""
    has_exact = sources.exact(game) is not None
    kind = (
        "sampled" if is_sampled(game, settings.payoffs) else "exact" if has_exact else "estimated"
    )
    methods = settings.method or default_methods(game)
    _check_options(settings, methods)
    stages = []
    for index, name in enumerate(methods):
        method = learner_class(name)
        method.check(game, settings.population)
        families = _families(game, settings.family or _default_family(game, name, warm=index > 0))
        tolerance = max(method.tolerance, 0 if game.monotone else method.worst_tolerance)
        if not families[0].moves_edges and not all(f.layout.whole.all() for f in families):
            tolerance = max(tolerance, _BINNED_TOLERANCE if game.listed is None else 0)
        if index == len(methods) - 1:  # the last stage's is what the certificate is held to
            tolerance = max(tolerance, _LEAST_TOLERANCE[kind])
            tolerance = tolerance if settings.tolerance is None else settings.tolerance
        stages.append(PlannedStage(method, families, tolerance))
    return Plan(game, settings, tuple(stages), kind)


def is_sampled(game: Game, payoffs: str | None) -> bool:
    """Whether games are to be simulated. A game without chance has nothing to simulate."""
    if checked("payoffs", payoffs) == "exact" and sources.exact(game) is None:
        raise InputError(f"{game.name} has too much chance for exact payoffs: leave out --payoffs")
    return checked("payoffs", payoffs) == "sampled" and bool(game.chance)


def default_methods(game: Game) -> tuple[str, ...]:
    if game.monotone:
        return ("fictitious-play", "gradient")
    if game.duel and all(len(seat.decisions) == 1 and seat.layout.blind for seat in game.seats):
        return ("double-oracle",)
    return ("regret", "gradient")


def _default_family(game: Game, method: str, *, warm: bool) -> str:
    continuous = game.listed is None and not all(s.layout.whole.all() for s in game.seats)
    if game.monotone and method != "regret" and (continuous or method == "evolution"):
        return "threshold"
    return "intervals" if continuous and warm and method in _FINE_METHODS else "table"


def _families(game: Game, name: str) -> tuple[Family, ...]:
    for seat in game.roles:
        if name in ("threshold", "mixed") and not seat.layout.two_way:
            raise InputError(
                f"family {name} needs two actions, and {seat.name} has {seat.actions}: "
                "use --family table"
            )
    return tuple(FAMILIES[name](seat.layout) for seat in game.roles)


def _check_options(settings: Settings, methods: tuple[str, ...]) -> None:
    for option, users in _OPTIONS_OF.items():
        if getattr(settings, option) is not None and not set(users) & set(methods):
            raise InputError(
                f"{option} belongs to method {' or '.join(users)}: add that, or leave it out"
            )
    if settings.temperature and settings.temperature < smoothing.COLDEST:
        raise InputError(
            f"temperature is {settings.temperature:g}: use 0, or {smoothing.COLDEST:g} or more"
        )
    if not 2 <= (settings.population or 2) <= MOST_POPULATION:
        raise InputError(
            f"population is {settings.population:,}: a run takes 2 to {MOST_POPULATION:,}"
        )
    replicas = settings.seeds * (REPLICAS if settings.payoffs == "sampled" else 1)
    copies = replicas if settings.payoffs == "sampled" or "evolution" in methods else 1
    if copies * (settings.population or 257) ** 2 > 2**27:
        raise InputError(
            f"population {settings.population or 257:,} with {settings.seeds} seeds needs over "
            "2²⁷ pairings in memory: lower one of them"
        )
