"""Von Neumann's poker: uniform hands, an ante of 1, and one chance to bet."""

from evo import Known, Uniform, game


def solution(bet):
    """The opener's strategy is unique. The caller has many, so none is given."""
    scale = (bet + 1) * (bet + 4)
    bluffs, strong = bet / scale, 1 - (bet + 2) / scale
    return Known((f"intervals:0..{bluffs},{strong}..1", ""), (bet / scale, -bet / scale))


@game(seats=["opener", "caller"], deal=[Uniform(), Uniform()], known=solution)
def poker(deal, ask, *, bet: float = 2.0):
    mine, yours = deal
    showdown = 1 if mine > yours else -1
    if ask("opener", "open", ["bet", "check"], sees=mine) == "check":
        return showdown, -showdown
    if ask("caller", "answer", ["fold", "call"], sees=yours) == "fold":
        return 1, -1
    return (1 + bet) * showdown, -(1 + bet) * showdown
