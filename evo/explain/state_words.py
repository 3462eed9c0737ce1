"""Sentences about a strategy that looks at the state."""

import numpy as np

from evo import results
from evo.explain.labels import short
from evo.explain.strategy_words import verb
from evo.strategies.state_tables import StateTable

_MOST_SAID, _MOST_CHOICES, _MOST_ACTIONS = 20, 6, 6


def sentences(who: str, table: StateTable | None) -> tuple[str, ...]:
    """Returns a sentence for each state of a small game, and otherwise for the start alone."""
    if table is None:
        return (f"{who} plays by a function of the state.",)
    listing = table.listing
    own = listing.sets.states[listing.sets.seats == table.seat]
    if len(own) <= _MOST_SAID:
        said, shown = [], np.unique(own)[::-1].tolist()
    else:
        count = np.count_nonzero(np.diff(own, prepend=-1))
        said, shown = [f"{who} has a play for each of {count:,} states."], [listing.start]
    for state in shown:
        play = results.play_at(table, state, who)
        where = "at the start" if state == listing.start else f"in state {short(play.state, 60)}"
        for choice in play.choices[:_MOST_CHOICES]:
            seeing = "" if choice.card is None else f" seeing {choice.card}"
            asked = f" at {choice.decision}{seeing}," * (len(play.choices) > 1)
            said.append(f"{who}, {where},{asked} {_does(choice)}.")
    return tuple(said)


def _does(choice: results.Choice) -> str:
    """Returns words such as "holds", "chooses 3" or "mixes rock at 50.0%, paper at 50.0%"."""
    used = [(action, chance) for action, chance in choice.probabilities.items() if chance > 5e-4]
    if len(used) == 1:
        return verb(used[0][0])
    mixture = ", ".join(f"{action} at {chance:.1%}" for action, chance in used[:_MOST_ACTIONS])
    return f"mixes {mixture}{', …' * (len(used) > _MOST_ACTIONS)}"
