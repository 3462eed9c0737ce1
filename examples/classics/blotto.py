"""Colonel Blotto: share out soldiers over three fields. Each field goes to the larger force."""

from itertools import product

from evo import game


@game(seats=["red", "blue"], symmetric=True, limits={"soldiers": (1, 20)})
def blotto(deal, ask, *, soldiers: int = 10):
    plans = [plan for plan in product(range(soldiers + 1), repeat=3) if sum(plan) == soldiers]
    red, blue = ask("red", "plan", plans), ask("blue", "plan", plans)
    lead = sum((ours > theirs) - (ours < theirs) for ours, theirs in zip(red, blue, strict=True))
    return lead, -lead
