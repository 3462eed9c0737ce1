"""One network for all of a seat's decisions: the built-in one, or a user's own model.

Its input describes an information set, and its outputs are a logit for each name of an action.
The actions that a decision does not offer are masked.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import chances
from .arrays import Array, detached, fresh
from .curve import Curve
from .errors import InputError
from .functions import Family, Functions, learned_and_fixed, parameters_like
from .parametric import Params
from .pytree import combine

MOST_INPUT_NUMBERS = 2**26
_HIDDEN = (64, 64)
_MOST_WORDS, _MOST_CARDS, _CARD_KNOTS = 512, 32, 16
_WORD = re.compile(r"-?\d+(?:\.\d+)?|\w+")


@dataclass(frozen=True, eq=False)
class Network(Family):
    """A model of your own, such as a Flax or Equinox module, for all of a seat's decisions.

        Network(
            init=lambda key, inputs, outputs: eqx.nn.MLP(inputs, outputs, 64, 2, key=key),
            apply=lambda model, features: model(features),
        )

    Attributes:
        init: From a JAX key, the number of inputs and the number of outputs to the parameters.
        apply: From those parameters and one information set's features (inputs,) to the logits
            (outputs,) of all the seat's actions. The features encode the question, the card, the
            facts known, the seat's own earlier actions, the actions on offer, and any state.
        constrain: From any parameters to the nearest legal ones, if some are not.
    """

    init: Callable[[jax.Array, int, int], Any]  # type: ignore[assignment]


def _perceptron(key: Array, inputs: int, outputs: int) -> Params:
    sizes = (inputs, *_HIDDEN, outputs)
    gains = (2, *[1] * (len(_HIDDEN) - 1), 0.01)  # it starts near uniform play
    keys = jax.random.split(key, len(gains))
    return [
        {"w": jax.random.normal(own, (n, m)) * gain / n**0.5, "b": jnp.zeros(m)}
        for own, n, m, gain in zip(keys, sizes, sizes[1:], gains, strict=False)
    ]


def _logits(layers: Params, features: Array) -> Array:
    def affine(layer: Params, inputs: Array) -> Array:
        return jnp.dot(inputs, layer["w"], precision="highest") + layer["b"]

    for layer in layers[:-1]:
        features = jnp.tanh(affine(layer, features))
    return affine(layers[-1], features)


PERCEPTRON = Network(_perceptron, _logits)


@dataclass(frozen=True)
class SharedNetwork(Functions):
    """A `Network`, adapted to one seat. Its members are tables: it sees the bin of a card."""

    histories: tuple[tuple[str, ...], ...] = field(kw_only=True)
    """For each decision, its question, the seat's own earlier actions, and then each fact."""
    source: Network = field(kw_only=True)
    name: str = field(kw_only=True, default="network")  # type: ignore[misc]
    is_network = True
    fitting_rate = 0.005
    may_jump = False

    def draw(self, key: Array) -> Params:
        return self._drawn(key)[0]

    def constrain(self, params: Params) -> Params:
        if self.source.constrain is None:
            return params
        with chances.blaming(f"family {self.name}, in constrain", self.source.constrain):
            return parameters_like(self.source.constrain(self.show(params)), params)

    def traced(self, params: Params, fine: bool) -> Curve:
        features = jnp.asarray(fresh(self._features), float)
        logits = jax.vmap(jax.vmap(self._logits, (None, 0)), (None, 0))
        with chances.blaming(f"family {self.name}, in apply", self.source.apply):
            every = detached(logits, params, features)
        offered = jnp.einsum("dco,dao->dca", every, fresh(self._offered), precision="highest")
        masked = jnp.where(self.layout.legal, offered, -jnp.inf)
        return Curve.table(self.layout, jax.nn.softmax(masked.astype(float)))

    def resolved(self, params: Params) -> Curve:
        table: Curve = jax.device_get(jax.jit(self.traced, static_argnums=1)(params, True))
        if not np.isfinite(table.terms).all():
            raise InputError(f"family {self.name} returned a logit that is nan or infinite")
        return table

    def read(self, given: Any) -> Params:
        return parameters_like(given, self.example)

    def show(self, params: Params) -> Any:
        return combine(params, self._fixed)

    @property
    def cost(self) -> float:
        weights = sum(map(np.size, jax.tree.leaves(self.example)))
        return float(0.1 * weights * np.diff(self.layout.cells()).size)

    def _logits(self, params: Params, features: Array) -> Array:
        found = jnp.asarray(self.source.apply(self.show(params), features))
        if found.shape != (len(self._actions),):
            raise InputError(
                f"it returned the shape {found.shape}: return {len(self._actions)} logits"
            )
        return found

    @property
    def _inputs(self) -> int:
        return int(self._features.shape[-1])

    def _drawn(self, key: Array) -> tuple[Params, Any]:
        with chances.blaming(f"family {self.name}, in init", self.source.init):
            return learned_and_fixed(self.source.init(key, self._inputs, len(self._actions)))

    @cached_property
    def _fixed(self) -> Any:
        """The leaves of the parameters that are not learned."""
        with jax.ensure_compile_time_eval():
            return self._drawn(jax.random.key(0))[1]

    @cached_property
    def _actions(self) -> dict[str, int]:
        """The output of each name of an action."""
        names = dict.fromkeys(name for domain in self.layout.domains for name in domain.actions)
        return {name: output for output, name in enumerate(names)}

    @cached_property
    def _offered(self) -> Array:
        """(D, A, outputs): 1 at the output of each decision's each action."""
        found = np.zeros((len(self.histories), self.layout.legal.shape[-1], len(self._actions)))
        for d, domain in enumerate(self.layout.domains):
            found[d, np.arange(len(domain.actions)), [self._actions[x] for x in domain.actions]] = 1
        return found

    @cached_property
    def _features(self) -> Array:
        """(D, C, inputs): the card, the actions on offer, and the words of the history."""
        layout, cells = self.layout, self.layout.cells()
        place = ((cells[:, 1:] + cells[:, :-1]) / 2 - layout.start) / layout.span
        if layout.whole.all() and place.shape[1] <= _MOST_CARDS:
            cards = np.broadcast_to(np.eye(place.shape[1]), (*place.shape, place.shape[1]))
        else:  # a tent around each of a few knots, so that nearby cards look alike
            away = np.abs(place[..., None] * (_CARD_KNOTS - 1) - np.arange(_CARD_KNOTS))
            cards = np.maximum(1 - away, 0)
        decisions = np.hstack([self._offered.sum(axis=1), encoded(self.histories)])
        if place.size * decisions.shape[1] > MOST_INPUT_NUMBERS:
            raise InputError(
                f"{place.size:,} information sets are too many for a network: use --family table"
            )
        repeated = np.broadcast_to(decisions[:, None], (*place.shape, decisions.shape[1]))
        return np.concatenate([2 * place[..., None] - 1, cards, repeated], axis=-1)


def encoded(histories: tuple[tuple[str, ...], ...]) -> Array:
    """Returns (D, F): whether each decision has each word in each place of its history.

    A place that holds numbers also gets their size, scaled to [−1, 1]. Words that every decision
    has are left out, and if there are very many, they share columns.
    """

    def words(history: tuple[str, ...]) -> Iterator[tuple[object, float]]:
        for part, text in enumerate(history):
            for place, word in enumerate(_WORD.findall(text)):
                yield (part, place, word), 1.0
                if re.fullmatch(r"-?\d{1,15}(\.\d+)?", word):
                    yield (part, place), float(word)

    rows = [dict(words(history)) for history in histories]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    if len(columns) > _MOST_WORDS:
        index = {key: zlib.crc32(repr(key).encode()) % _MOST_WORDS for key in columns}
    else:
        index = {key: column for column, key in enumerate(columns)}
    found = np.zeros((len(rows), min(len(columns), _MOST_WORDS)))
    for d, row in enumerate(rows):
        np.add.at(found[d], [index[key] for key in row], list(row.values()))
    found = found[:, np.ptp(found, axis=0) > 0]
    return found / np.abs(found).max(axis=0)
