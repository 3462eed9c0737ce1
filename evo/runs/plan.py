"""Settle each stage's family, payoffs, options and tolerance. Nothing is played or solved here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from evo.core import chance
from evo.core.engine import CardRanks, Solution, engine_of, has_imperfect_recall
from evo.core.finite import FinitePayoffs
from evo.core.game import Game
from evo.core.payoffs import Payoffs
from evo.inputs.families import FamilySpec, families_of, fingerprint, saved_as
from evo.inputs.settings import PYTHON, Settings
from evo.jax_utils import bits
from evo.jax_utils.compiling import power_of_two
from evo.learners import extensive_form_class, learner_class
from evo.learners.protocol import REPLICAS, Learner, Options, Roster, Task
from evo.runs import solvers
from evo.runs.choosing import Methods, has_thresholds
from evo.runs.options import is_sampled, options_of
from evo.runs.solvers import is_solver
from evo.strategies.errors import InputError
from evo.strategies.families import FAMILIES, Family
from evo.strategies.functions import Functions, Own, Polyline
from evo.strategies.network import SharedNetwork
from evo.strategies.parametric import Params
from evo.strategies.pytree import partition

_BINNED_TOLERANCE, _FUNCTION_TOLERANCE = 1e-5, 1e-3
_LEAST_TOLERANCE = {"exact": 0, "sampled": 2e-4, "estimated": 2e-4}


@dataclass(frozen=True)
class SolvingStage:
    """A stage that takes a solver's answer. It can only be the first."""

    name: str
    families: tuple[Family, ...]
    """The families in which each role's answer is written down."""
    tolerance: float
    first: Solution
    """The first repeat's answer, which was found in choosing this stage."""
    is_extensive_form = False


@dataclass(frozen=True)
class LearningStage:
    """A stage in which a learner takes steps."""

    method: type[Learner]
    families: tuple[Family, ...]
    options: Options
    tolerance: float
    caution: str | None
    """A warning that this method will not come near an equilibrium of this game."""

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def is_extensive_form(self) -> bool:
        return self.method is not learner_class(self.name)


@dataclass(frozen=True)
class Plan:
    game: Game
    settings: Settings
    kind: str
    """What the learners are given: "exact", "sampled" or quasi-Monte Carlo "estimated" payoffs."""
    monotone: bool
    methods: tuple[str, ...]
    ranks: CardRanks | None
    """The map from cards to ranks, if the learners' cards and strategies are in ranks."""
    rosters: tuple[Roster, ...] = ()
    stages: tuple[SolvingStage | LearningStage, ...] = ()

    def ranks_in(self, index: int) -> CardRanks | None:
        """Returns the map to ranks that stage `index` uses, or None. The user's start is −1."""
        return None if index < 0 or is_solver(self.methods[index]) else self.ranks

    @property
    def tolerance(self) -> float:
        """The most exploitability that counts as converged, relative to the payoff scale."""
        return self.stages[-1].tolerance

    @property
    def follows_population(self) -> bool:
        """Whether the run reports what evolves, so that its answer is the last and not the best."""
        evolves = self.methods[-1] not in ("gradient", "solver")
        return evolves and (self.game.is_repeated or bool(self.rosters))

    @property
    def starts_from_opening(self) -> bool:
        """Whether learning starts from the winners of the opening round robin, and not at random.

        A simulated gradient is nearly always zero at a threshold that play seldom reaches.
        """
        is_first = self.methods[0] == "gradient" and self.stages[0].families[0].moves_edges
        return is_first and self.game.has_state and self.kind == "sampled"

    @property
    def sharpens_table(self) -> bool:
        """Whether the last stage only turns a table into intervals, to place them more finely."""
        names = [stage.families[0].name for stage in self.stages[-2:]]
        plain = self.kind == "estimated" and not self.settings.temperature
        return plain and names == ["table", "intervals"]

    def task(self, index: int, method: type[Learner], families: tuple[Family, ...]) -> Task:
        """Returns the task for the learner of stage `index`."""
        # Replicas' answers are averaged, which free-form parameters cannot be. One gets all deals.
        replicas = 1 if families[0].free_form else REPLICAS
        payoffs = self._payoffs(method, families[0], replicas)
        replicas, seed = replicas if payoffs.noisy else 1, self.settings.seed
        keys = bits.keys(seed, bits.Purpose.LEARNING, index, count=self.settings.seeds * replicas)
        final = index == len(self.methods) - 1
        rosters = self.rosters if method.averages else ()
        return Task(
            payoffs, families, keys, replicas, self.monotone, index > 0, final, seed, rosters
        )

    def copies(self, index: int) -> int:
        """Returns the number of replicas in stage `index`, over all repeats."""
        if isinstance(stage := self.stages[index], SolvingStage):
            return self.settings.seeds
        return len(self.task(index, stage.method, stage.families).keys)

    @property
    def finite_payoffs(self) -> FinitePayoffs | None:
        """Payoffs with compiled best responses, or None. An abstraction serves for estimates."""
        if self.kind == "sampled":
            return None
        engine = engine_of(self.ranks.game if self.ranks else self.game)
        return engine.finite_payoffs or (engine.abstraction if self.kind == "estimated" else None)

    def solution(self, repeat: int) -> Solution | None:
        """Returns what the first stage's solver finds in this `repeat`, or None if nothing."""
        stage = self.stages[0]
        assert isinstance(stage, SolvingStage)
        if repeat == 0:
            return stage.first
        return solvers.solve(self.game, stage.name, self.settings.seed, repeat)

    def _payoffs(self, method: type[Learner], family: Family, replicas: int) -> Payoffs:
        game = self.ranks.game if self.ranks else self.game
        engine = engine_of(game)
        if method.needs_best_responses and (finite := self.finite_payoffs):
            return finite
        if self.kind == "exact":
            exact = engine.exact_payoffs(imperfect_recall=has_imperfect_recall(self.game))
            assert exact is not None
            return exact
        if simulated := engine.simulated_payoffs(family, replicas, self.settings.games):
            return simulated
        if engine.estimator is None:
            raise InputError(
                f"method {method.name} cannot play {game.name}, which has too many head counts to "
                "list: use --method solver, or fewer seats or actions"
            )
        quasi, work = self.kind == "estimated", game.play.size * len(game.roles)
        games = (not quasi and self.settings.games) or REPLICAS * method.deals / work
        return engine.estimator.learning_payoffs(
            power_of_two(max(games / replicas, 16)),
            self.settings.seed,
            quasi=quasi,
            # Only a search for boundaries is finer than any bin, and needs the cards themselves.
            tabular=family.free_form or not method.uses_family,
            imperfect_recall=has_imperfect_recall(self.game),
        )

    def used(self) -> dict[str, Any]:
        """Returns every choice made, as plain data from which `plan` makes the same ones again."""

        def record(stage: SolvingStage | LearningStage) -> dict[str, Any]:
            given = stage.options if isinstance(stage, LearningStage) else Options(steps=1)
            options = {f.name: getattr(given, f.name) for f in fields(given)}
            family = stage.families[0]
            return {
                "method": stage.name,
                "family": saved_as(self.settings.family)
                if self.settings.family and isinstance(family, Own | SharedNetwork)
                else family.name,
                "tolerance": stage.tolerance,
                **options,
                **({"extensive_form": True} if stage.is_extensive_form else {}),
                **({"population": None} if options.get("population") == 0 else {}),
            }

        stages = list(map(record, self.stages))
        found = {"payoffs": self.kind, "monotone": self.monotone, **self._marks(), "stages": stages}
        return {"ranked": True} | found if self.ranks else found

    def _marks(self) -> dict[str, float]:
        """Returns checksums of a user's own family and optimiser, whose code cannot be saved."""
        marks, family = {}, self.stages[-1].families[0]
        if isinstance(family, Own | SharedNetwork):
            marks["family_fingerprint"] = fingerprint(family)
        if not isinstance(rule := self.settings.optimizer, str | None):
            from evo.learners.optimizers import Transformation  # optax is slow to import

            family = next(s.families[0] for s in self.stages if "optimizer" in options_of(s.name))
            marks["optimizer_fingerprint"] = Transformation(rule).fingerprint(_example(family))
        return marks


def plan(
    game: Game,
    settings: Settings,
    choice: Methods,
    used: Mapping[str, Any],
    rosters: tuple[Roster, ...] = (),
) -> Plan:
    """Returns a run's plan, keeping choices already `used`. Raises `InputError` for a misfit."""
    methods = choice.methods
    if is_sampled(game, settings.payoffs):
        kind = "sampled"
    elif methods == ("solver",):
        kind = "exact"
    else:
        engine = engine_of(game)
        is_exact = all(map(engine.learns_exactly, methods))
        is_exact |= settings.payoffs == "exact" and engine.exact_payoffs() is not None
        inexact = "sampled" if game.has_state else "estimated"
        kind = "exact" if is_exact and "refinement" not in methods else inexact
    kind = used.get("payoffs", kind)
    if settings.payoffs == "exact" and kind != "exact":
        raise InputError(
            f"method {methods[0]} learns {game.name} from estimates: leave out --payoffs"
        )
    chosen = families_of(game, settings.family) if settings.family else ()
    if chosen and chosen[0].free_form and not learner_class(methods[-1]).uses_family:
        raise InputError(
            f"method {methods[-1]} cannot search family {chosen[0].name}: "
            "end with gradient or evolution"
        )
    made = Plan(game, settings, kind, choice.monotone, methods, choice.ranks, rosters)
    records = used.get("stages", [])
    if tuple(record["method"] for record in records) != methods:
        records = [{}] * len(methods)
    stages = (_stage(made, choice.solution, *each) for each in enumerate(records))
    return replace(made, stages=tuple(stages))


def check_unchanged(now: Mapping[str, Any], then: Mapping[str, Any]) -> None:
    """Refuse a family or an optimiser that is not the one which a saved run began with."""
    for what in ("family", "optimizer"):
        ours, theirs = (used.get(f"{what}_fingerprint") for used in (now, then))
        if ours and theirs and not math.isclose(ours, theirs, rel_tol=1e-5):
            raise InputError(
                f"the {what} is not the one that this run began with: "
                "give that one, or start a new run"
            )


def _stage(
    made: Plan, solution: Solution | None, index: int, record: Mapping[str, Any]
) -> SolvingStage | LearningStage:
    game, settings, name = made.game, made.settings, made.methods[index]
    if index == 0 and solution is not None:
        families = families_of(game, _family_of_solution(game, name, solution))
        tolerance = _tolerance(made, index, families[0], solvers.TOLERANCES[name], record)
        return SolvingStage(name, families, tolerance, solution)
    families = families_of(game, _family(made, solution, index, record.get("family")))
    given = {
        option: value
        for source in (record, vars(settings))
        for option in options_of(name)
        if (value := source.get(option)) is not None and value != PYTHON
    }
    method = learner_class(name)
    if not record or record.get("extensive_form"):  # a saved run keeps the form that it began in
        method = _learner(made, index, families, given)
    task = made.task(index, method, families)
    options = method.settled(task, method.options_type(**given))
    least = method.least_tolerance(task, options)
    if not families[0].moves_edges and _is_continuous(game):
        least = max(least, _BINNED_TOLERANCE)
    tolerance = _tolerance(made, index, families[0], least, record)
    return LearningStage(method, families, options, tolerance, method.caution(task))


def _learner(
    made: Plan, index: int, families: tuple[Family, ...], given: Mapping[str, Any]
) -> type[Learner]:
    """Returns the class for stage `index`: its method's form for game trees, if that suits."""
    usual, on_trees = learner_class(made.methods[index]), extensive_form_class(made.methods[index])
    if (
        on_trees
        and on_trees.suits(made.task(index, usual, families), given)
        and made.finite_payoffs
    ):
        return on_trees
    return usual


def _tolerance(
    made: Plan, index: int, family: Family, least: float, record: Mapping[str, Any]
) -> float:
    """Returns a stage's tolerance: its method's `least`, or more if its family or payoffs need."""
    if family.free_form:
        estimator = engine_of(made.game).estimator
        least = max(least, _FUNCTION_TOLERANCE, estimator.tolerance if estimator else 0)
    if index < len(made.methods) - 1:
        return float(record.get("tolerance", least))
    # The last stage's is what the certificate is held to.
    given = made.settings.tolerance
    return max(least, _LEAST_TOLERANCE[made.kind]) if given is None else given


def _family(made: Plan, solution: Solution | None, index: int, recorded: str | None) -> FamilySpec:
    """Returns the family in which the learner of stage `index` searches, or writes its answer."""
    game, chosen, method = made.game, made.settings.family, learner_class(made.methods[index])
    if game.has_amounts:
        return chosen or Polyline.name
    if game.is_repeated:
        return (method.uses_family and chosen) or "table"
    if game.has_state and method.uses_family and not chosen and has_thresholds(game):
        return "threshold"
    if game.has_state and method.name == "gradient":
        return chosen or SharedNetwork.name
    if game.has_state:
        return (method.uses_family and chosen) or "table"
    if made.rosters and method.averages:  # a mixture of entrants may have any shape
        return chosen or "table"
    if chosen and (method.uses_family or chosen in FAMILIES):
        return chosen  # type: ignore[no-any-return]
    if recorded is not None and recorded in FAMILIES:
        return recorded
    if solution is not None and made.methods[1:] == ("gradient",):
        return _family_of_solution(game, made.methods[0], solution)
    continuous = _is_continuous(game)
    if made.monotone and method.name != "regret" and (continuous or method.name == "evolution"):
        return "threshold"
    return "intervals" if continuous and index > 0 and method.uses_family else "table"


def _family_of_solution(game: Game, solver: str, solution: Solution) -> str:
    """Returns the name of the simplest family that can represent a solver's answer."""
    if game.has_amounts:
        return Polyline.name
    on_graph = solver == "solver" and all(map(chance.is_finite, game.chance))
    if on_graph or not (game.chance and _is_continuous(game)):
        return "table"
    each = zip(solution.strategies, game.roles, strict=True)
    pairs = all(
        me.layout.two_way
        and not me.layout.whole.any()
        and np.array_equal(x.heights[..., 0], [[1, 0]] * len(x.edges))
        for x, me in each
    )
    return "threshold" if pairs else "intervals"


def _is_continuous(game: Game) -> bool:
    return game.listed is None and not all(seat.layout.whole.all() for seat in game.seats)


def _example(family: Family) -> Params:
    if isinstance(family, Functions):
        return family.example
    return partition(family.init(np.random.default_rng(0)))[0]
