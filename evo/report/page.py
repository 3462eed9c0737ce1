"""Put the page together."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from evo.report import decisions, learning, plane, population, tables, tournament
from evo.report.chart import Chart
from evo.report.saved import Saved
from evo.runs import verdict


def charts(saved: Saved) -> dict[str, list[Chart]]:
    """Every figure, by the section that it belongs in."""
    return {
        "learning": list(learning.charts(saved)),
        "population": list(population.charts(saved)),
        "tournament": list(tournament.charts(saved)),
        "decisions": list(decisions.charts(saved)),
        "plane": list(plane.charts(saved)),
    }


def render(saved: Saved, sections: Mapping[str, list[Chart]], images: Mapping[str, bytes]) -> str:
    """`images` holds each chart's SVG, under its name."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files("evo.report") / "page.html.j2").read_text("utf-8"))
    run = saved.run
    return template.render(
        saved=saved,
        run=run,
        verdict=verdict.sentence(run),
        comparisons=[tables.comparison(saved, role) for role in saved.roles],
        spread=tables.spread(run),
        stages=tables.stages(run),
        standings=[tables.standings(saved, role) for role in saved.roles],
        charts=sections,
        decision_count=sum(len(role.decisions) for role in saved.roles),
        images={name: b64encode(svg).decode() for name, svg in images.items()},
    )
