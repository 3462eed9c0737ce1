"""What the learners share that keep a number for each action at each information set."""

from collections.abc import Container, Sequence

from evo.core.behaviour import InformationSets
from evo.core.finite import FinitePayoffs
from evo.learners.protocol import Learner, Task
from evo.strategies.arrays import Array

_WORTH_THREADS = 2**22


class Tabular(Learner):
    payoffs: FinitePayoffs

    @classmethod
    def suits(cls, task: Task, given: Container[str]) -> bool:
        return isinstance(task.payoffs, FinitePayoffs)

    @property
    def has_short_arrays(self) -> bool:
        return self.payoffs.terms < _WORTH_THREADS

    @property
    def roles(self) -> tuple[InformationSets, ...]:
        """Each role's information sets."""
        return self.payoffs.sets[: len(self.payoffs.game.roles)]

    def normalised(self, weights: Sequence[Array]) -> list[Array]:
        """Returns the roles' behaviour vectors that are in proportion to these `weights`."""
        return [sets.normalised(own) for sets, own in zip(self.roles, weights, strict=True)]
