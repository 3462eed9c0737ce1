"""Build a game's tree by replaying its rules along every path that some deal can take.

A sample of deals is carried down each path. Where the rules branch, it shows which values are
possible, so they never run on a case that cannot happen. Branches that the sample misses are found
later by the exact engines, which add them with `Explorer.extend`.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evo.core import chance
from evo.listeners import if_slow
from evo.strategies.errors import InputError
from evo.tracing.mistakes import Mistake
from evo.tracing.questions import Question
from evo.tracing.replay import WITH_A_STATE, Abandoned, Node, Script
from evo.tracing.samples import Sample
from evo.tracing.terms import Term

MOST_PATHS = 2**20
MOST_VALUES = 4096
NEGLIGIBLE = 1e-13
"""A loop that chance ends is followed until it has less than this chance of going on."""
LOOP_DRAWS = 8
"""A path with fewer calls of `deal` is followed however unlikely it is."""

_CARRIED, _MOST_LISTED, _MOST_KEPT = 1024, 4096, 2**24
_MOST_WORK, _WORK_FOR_A_PATH, _WORK_BEFORE_FORECAST = 2**21, 48, 2**17
"""In steps of a replay, each of which takes a few microseconds."""
_FORECASTS = 64
_PATHS_PLAYED_TWICE = 8

Branch = tuple[Any, Sample]


class TooLarge(Mistake):
    """The rules have more paths than can be followed."""

    def __init__(self, file: str, line: int | None, size: str, fix: str) -> None:
        super().__init__(file, line, f"{size}: {fix}")
        self.size = size


class Explorer:
    """Builds a `script`'s tree, and cuts a loop short once its chance of going on is negligible."""

    def __init__(self, script: Script, negligible: float = NEGLIGIBLE) -> None:
        self.script, self.negligible = script, negligible
        self.cut: list[tuple[Node, Any]] = []
        """The forks at which a loop has been cut short, each with the outcome that was left out."""
        self._rng, self._kept, self._work = np.random.default_rng(0), 0, 0
        self._report = if_slow("reading the rules")
        self._forecast: float | None = None

    def start(self) -> None:
        """Explores from the root, and replays a few paths to check that the rules repeat them."""
        with self.script.running():
            self._explore([(None, None, Sample.blank(self.script.terms))])
            endings = [node for node in self.nodes() if isinstance(node.step, tuple)]
            for ending in endings[:: -(-len(endings) // _PATHS_PLAYED_TWICE) or 1]:
                self.script.confirm(ending)

    def extend(self, node: Node, sample: Sample) -> bool:
        """Explores below `node` with deals that all reach it. Returns whether the tree grew."""
        with self.script.running():
            return self._explore([(node, *branch) for branch in self._branches(node, sample)])

    def guess(self) -> None:
        """Adds the side of an `if` that no sampled deal took, if the game ends at once there."""

        def stop(node: Node) -> None:
            raise Abandoned

        with self.script.running():
            for node in self.nodes():
                if (
                    isinstance(node.step, Term)
                    and node.step.kind is bool
                    and len(node.children) == 1
                ):
                    other = True not in node.children
                    with suppress(Exception):  # the case may well be impossible
                        self.script.replay(node.path(other), stop)
                    if other in node.children and not isinstance(node.children[other].step, tuple):
                        del node.children[other]

    def endings_beyond(self, outcomes: Sequence[Any], work: int) -> list[Node]:
        """Returns the terminal nodes found, within `work` steps, below the path of `outcomes`.

        This leaves no usable tree, so it is for a script that is then thrown away.
        """
        ahead, limit, endings = list(outcomes[::-1]), self._work + work, []
        pending: list[tuple[list[tuple[Node, Any]], Sample]] = [
            ([], Sample.blank(self.script.terms))
        ]

        def pick(node: Node, branches: list[Branch]) -> Branch:
            if not ahead:
                pending.extend((node.path(value), sample) for value, sample in branches[1:])
                return branches[0]
            if (outcome := ahead.pop()) not in dict(branches):
                raise Abandoned
            return outcome, dict(branches)[outcome]

        with self.script.running():
            while pending and self._work < limit:
                with suppress(Exception):  # such as the limit on the length of a path
                    endings.append(self._follow(*pending.pop(), pick))
        return [ending for ending in endings if ending is not None]

    def nodes(self) -> list[Node]:
        """Returns every node explored so far, parents before their children."""
        nodes = [self.script.root] if self.script.root else []
        for node in nodes:
            nodes += node.children.values()
        return nodes

    def _explore(self, pending: list[tuple[Any, Any, Sample]]) -> bool:
        grew = False

        def first(node: Node, branches: list[Branch]) -> Branch:
            pending.extend((node, *branch) for branch in branches[:0:-1])
            return branches[0]

        while pending:
            parent, outcome, sample = pending.pop()
            if (node := parent and parent.children.get(outcome)) is not None:
                pending += [(node, *branch) for branch in self._branches(node, sample)]
                continue
            grew = True
            self._follow(parent.path(outcome) if parent else [], sample, first)
            self._check_size(parent)
        return grew

    def _follow(
        self,
        path: list[tuple[Node, Any]],
        sample: Sample,
        pick: Callable[[Node, list[Branch]], Branch],
    ) -> Node | None:
        def choose(node: Node) -> Any:
            nonlocal sample
            if not (branches := self._branches(node, sample)):
                raise Abandoned
            outcome, sample = pick(node, branches)
            return outcome

        self._work += len(path)
        if (ending := self.script.replay(path, choose)) is not None:
            if "witness" not in sample.known:
                middle = np.array([len(sample) // 2])
                sample.known["witness"] = sample.take(middle, sample.weights.sum(keepdims=True))
            ending.witness = sample.known["witness"]
        return ending

    def _branches(self, node: Node, sample: Sample) -> list[Branch]:
        """Returns each outcome at `node` that is worth following, with the deals that have it."""
        if isinstance(step := node.step, Question):
            return [(action, sample) for action in range(len(step.actions))]
        if not isinstance(step, Term):
            return []
        if (branches := sample.known.get(("branches", step))) is None:
            branches = self._split(step, sample)
            # Actions leave the deals as they are, so many paths ask the same of them.
            if self._kept < _MOST_KEPT:
                self._kept += sum(len(part) * len(part.columns) + 256 for _, part in branches)
                sample.known["branches", step] = branches
        if len(node.children) > MOST_VALUES or len(branches) > MOST_VALUES:
            problem = f"a card with over {MOST_VALUES:,} values is used as a Python number"
            raise TooLarge(self.script.file, node.line, problem, "use a coarser one")
        if node.drawn < LOOP_DRAWS:
            return branches
        kept = [branch for branch in branches if branch[1].weights.sum() >= self.negligible]
        self.cut += [(node, value) for value in dict(branches).keys() - dict(kept).keys()]
        return kept

    def _split(self, term: Term, sample: Sample) -> list[Branch]:
        for place in sample.missing([term]):
            source = sample.terms.source(place)
            faces = chance.ranges([source])[0][1] if chance.is_finite(source) else np.inf
            if sample.complete and len(sample) * faces <= _MOST_LISTED:
                sample, *_ = sample.listing(place)
            else:
                sample = sample.drawing(place, _CARRIED, self._rng)
        self._work += 16 + len(sample) * len(sample.columns) // 256
        values = sample.values(term)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise InputError(
                "a number is nan or infinite on some deals: check divisions, logs and roots"
            )
        found = np.unique(values).tolist()
        if len(found) == 1:
            return [(found[0], sample)]
        return [(value, sample.take(values == value)) for value in found]

    def _check_size(self, near: Node | None) -> None:
        paths, limit = self.script.paths, 2 * MOST_PATHS
        if self._forecast is None and self._work > _WORK_BEFORE_FORECAST:
            self._forecast = 0.0
            for _ in range(_FORECASTS):
                self._forecast += self._leaves() / _FORECASTS if self._forecast <= limit else 0
        if paths > MOST_PATHS or (self._forecast or 0) > limit:
            size = f"over {MOST_PATHS:,} paths"
        elif self._work > max(_MOST_WORK, _WORK_FOR_A_PATH * paths):
            size = f"over {paths:,} long paths"
        else:
            self._report(paths / max(2 * paths + 1, self._forecast or 0), f"{paths:,} paths")
            return
        fix = f"give it fewer choices, and fewer conditions on cards. {WITH_A_STATE}"
        raise TooLarge(self.script.file, near.line if near else None, f"the game has {size}", fix)

    def _leaves(self) -> float:
        """Estimates the number of paths without bias, from one random path (Knuth, 1975)."""
        root, paths, product = self.script.root, self.script.paths, 1.0

        def anywhere(node: Node, branches: list[Branch]) -> Branch:
            nonlocal product
            product *= len(branches)
            return branches[self._rng.integers(len(branches))]

        self._follow([], Sample.blank(self.script.terms), anywhere)
        self.script.root, self.script.paths = root, paths  # that path grew a tree of its own
        return product
