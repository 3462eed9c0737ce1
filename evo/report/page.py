"""Put a run's page together."""

from collections.abc import Mapping

from evo.explain import population_words, verdict
from evo.report import (
    decisions,
    learning,
    plane,
    policy,
    population,
    portrait,
    shares,
    tables,
    tournament,
)
from evo.report.chart import Chart
from evo.report.saved import Saved
from evo.report.templating import fill
from evo.results import extras


def charts(saved: Saved, section: policy.Section | None = None) -> dict[str, list[Chart]]:
    """Returns every chart of a run, by the section of the page that it belongs in."""
    listed = [role.learned for role in saved.roles if "by_state" in extras(role.learned)]
    return {
        "policy": list(policy.charts(listed, section or policy.Section())),
        "dynamics": [*shares.charts(saved), *portrait.charts(saved)],
        "learning": list(learning.charts(saved)),
        "population": list(population.charts(saved)),
        "tournament": list(tournament.charts(saved)),
        "closing": list(tournament.closing_charts(saved)),
        "decisions": list(decisions.charts(saved)),
        "plane": list(plane.charts(saved)),
    }


def render(saved: Saved, sections: Mapping[str, list[Chart]], images: Mapping[str, bytes]) -> str:
    """Returns a run's HTML page. `images` holds each chart's SVG, under its name."""
    run = saved.run
    return fill(
        "run",
        saved.manifest.game,
        images,
        saved=saved,
        run=run,
        verdict=verdict.sentence(run),
        caveats=verdict.caveats(run),
        empty_threat=verdict.empty_threat_warning(run),
        on_states=verdict.on_states(run),
        between=verdict.between(run),
        exact_value=verdict.exact_value,
        comparisons=[tables.comparison(saved, role) for role in saved.roles],
        spread=tables.spread(run),
        on_equilibria=verdict.on_equilibria(run),
        equilibria=tables.equilibria(run),
        population_words=list(population_words.sentences(run)),
        cooperation=verdict.on_cooperation(run.seats),
        rest_points=portrait.table(run.dynamics),
        stages=tables.stages(run),
        standings=[tables.standings(saved, role) for role in saved.roles],
        closing=[tables.closing(saved.closing, role) for role in saved.roles if saved.closing],
        charts=sections,
        decision_count=sum(len(role.decisions) for role in saved.roles),
    )
