"""How far a run has got."""

from dataclasses import dataclass, field

from evo import results
from evo.learners.protocol import Strategies
from evo.runs.history import Moment
from strategies.arrays import Array


@dataclass
class Progress:
    """All that it takes to carry on. A checkpoint saves exactly this."""

    starts: list[Strategies]
    """What each lane of the last stage ended on, or else the user's start, or nothing."""
    earlier: list[Strategies] = field(default_factory=list)
    """What `starts` was before that stage."""
    finished: list[results.Stage] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    stalled: bool = False
    step: int = 0
    seconds: float = 0.0
    states: list[list[Array]] = field(default_factory=list)
    """The leaves of each lane's state, part-way through a stage."""
