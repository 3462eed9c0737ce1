"""Describe a game as data, for listings and for a run's manifest."""

from evo.core.engine import engine_of
from evo.inputs.entries import names
from evo.inputs.loading import Loaded
from evo.results import DecisionInfo, GameInfo
from evo.strategies.spaces import space_of


def game_info(loaded: Loaded) -> GameInfo:
    game, states = loaded.game, engine_of(loaded.game).states
    plain = (bool, int, float, str, type(None))
    return GameInfo(
        name=game.name,
        summary=loaded.summary,
        seats={
            seat.name: tuple(
                DecisionInfo(
                    name=decision.label,
                    actions=(domain := decision.domain).actions,
                    cards=None if domain.blind else (domain.low, domain.high),
                    whole=domain.whole,
                    between=domain.amounts,
                    replies=domain.replies or None,
                    seen=domain.seen if domain.amounts and not domain.blind else None,
                )
                for decision in seat.decisions
            )
            for seat in game.seats
        },
        symmetric=game.symmetric,
        payoff_range=float(game.payoff_range),
        constant_sum=None if game.constant_sum is None else float(game.constant_sum),
        rules={key: v if isinstance(v, plain) else repr(v) for key, v in game.rules.items()},
        limits=dict(loaded.limits),
        strategies=(
            *space_of(game.seats[0].layout).classics,
            *(n for n in names(loaded) if n != "equilibrium" or loaded.has_answer or states),
        ),
        start=states.start if states else None,
        discount=states.discount if states else None,
    )
