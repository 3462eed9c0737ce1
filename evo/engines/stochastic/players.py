"""A batch of strategies for one seat, in the form in which a simulation asks them for actions."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.game import Game
from evo.engines.stochastic import tabulating
from evo.engines.stochastic.host_play import Host
from evo.engines.stochastic.model import model_of
from evo.engines.stochastic.simulators import Question
from evo.jax_utils.compiling import apart
from evo.strategies.arrays import Array, pick
from evo.strategies.by_state import Learned, Rule, Ruled, Situation, among_offered, cells_of
from evo.strategies.curve import Curve
from evo.strategies.domain import Layout
from evo.strategies.errors import InputError
from evo.strategies.pytree import Static, pytree
from evo.strategies.state_tables import StateTable

_FEW_PIECES, _FEW_ACTIONS = 4, 12


@pytree
class Looked:
    """A rule that is looked up by information set, among `weights` (I, A)."""

    weights: Array


@pytree
class Called:
    """A rule that is a Python function `(card, state)`, for games that are played on the `host`."""

    host: Static[Host]
    rule: Static[Rule]

    def weights(self, width: int, handles: Array) -> Array:
        """Returns the weights (..., `width`) at these positions. A handle of −1 gets none."""
        model, function = self.host.model, self.rule.source
        assert callable(function)
        found = np.zeros((handles.size, width), "float32")
        try:
            with tabulating.blamed(function):
                for row, handle in zip(found, np.asarray(handles).ravel().tolist(), strict=True):
                    if (now := self.host.positions.get(handle)) is not None:
                        menu, card = model.step.menus.menus[now.forks[-1].menu], now.forks[-1].card
                        chances = tabulating.called(model, function, now.state, menu, card)
                        for action, chance in zip(menu.actions, chances, strict=True):
                            row[action : action + 1] = chance
        except InputError as error:
            self.host.errors.append(error)
            found[:] = np.nan
        return found.reshape(*handles.shape, width)


@pytree
class Players:
    """P strategies. Each plays as it does in `batch`, unless it follows one of the `rules`."""

    layout: Static[Layout]
    batch: Curve
    rules: tuple[Learned | Looked | Called, ...] = ()
    followed: Array = None  # (P,): an index into `rules`, or −1

    @staticmethod
    def of(game: Game, seat: int, batch: Curve, host: Host) -> "Players":
        """Returns a batch of strategies as players. Any with rules must be on the host."""
        layout = game.seats[seat].layout
        if not isinstance(batch, Ruled):
            return Players(layout, batch)
        rules = [rule for rule in batch.rules if rule.serial in batch.serial]
        places = {rule.serial: place for place, rule in enumerate(rules)}
        return Players(
            layout,
            Curve(batch.edges, batch.terms, batch.bins),
            tuple(_compiled(game, seat, rule, host) for rule in rules),
            np.array([places.get(serial, -1) for serial in batch.serial.tolist()], "int32"),
        )

    @property
    def size(self) -> int:
        return len(self.batch.edges)

    @property
    def members(self) -> list[Learned]:
        """The strategies, and batches of them, that read the features of the state."""
        return [x for x in (self.batch, *self.rules) if isinstance(x, Learned)]

    @property
    def may_fail(self) -> bool:
        """Whether a player might give no chances. Plain curves have been checked already."""
        return bool(self.members or self.rules)

    def chooser(self) -> Callable[[Array, Question], tuple[Array, Array]]:
        """Returns a function from B players' indexes, and a question in (B, G) games, to actions.

        It also returns the chance of each action taken, which is NaN if a player gave no chances.
        """
        batch, layout = self.batch, self.layout
        is_steps = type(batch) is Curve and batch.terms.shape[-1] == 1 and not self.rules
        is_quick = is_steps and layout.two_way and batch.terms.shape[2] <= _FEW_PIECES
        tables = (
            None
            if isinstance(batch, Learned)
            else jax.vmap(lambda x: x.by_cell(layout.cells()))(batch)
        )

        def choose(index: Array, question: Question) -> tuple[Array, Array]:
            situation, share = question.situation, question.share
            if is_quick and isinstance(situation.decision, int):
                first = _first_chance(pick(batch, index), layout, situation)
                return (share >= first).astype("int32"), jnp.where(share >= first, 1 - first, first)
            if tables is None:
                weights = jax.vmap(partial(_of_member, situation))(
                    pick(batch, index), np.arange(len(index))
                )
            else:
                cells = cells_of(layout, situation.decision, situation.card)
                weights = tables[index[:, None], situation.decision, cells]
            for place, rule in enumerate(self.rules):
                follows = (jnp.asarray(self.followed)[index] == place)[:, None]
                ruled = _weights(rule, question._replace(asked=question.asked & follows), layout)
                weights = jnp.where(follows[..., None], ruled, weights)
            return drawn(weights, situation.offered, share)

        return choose


def drawn(weights: Array, offered: Array, share: Array) -> tuple[Array, Array]:
    """Returns the action at a `share` of the way through the offered weights, and its chance."""
    if offered.shape[-1] > _FEW_ACTIONS:
        chances = apart(among_offered(weights, offered))
        running = jnp.cumsum(chances, axis=-1)
        action = (running[..., :-1] <= share[..., None] * running[..., -1:]).sum(
            axis=-1, dtype="int32"
        )
        return action, jnp.take_along_axis(chances, action[..., None], axis=-1)[..., 0]
    # A few actions are kept apart, since a short last axis stops a loop from being vectorised.
    kept = [weights[..., a] * offered[..., a] for a in range(offered.shape[-1])]
    kept = [x + (sum(kept) == 0) * offered[..., a] for a, x in enumerate(kept)]
    *below, total = accumulate(kept)
    action = sum((x <= share * total for x in below), jnp.zeros(total.shape, "int32"))
    return action, sum(x * (action == a) for a, x in enumerate(kept)) / total


def _first_chance(curves: Curve, layout: Layout, situation: Situation) -> Array:
    """Returns the first action's chance (B, G), for B step curves. It needs no look-up."""
    decision, domain = situation.decision, layout.domains[situation.decision]
    card = situation.card.clip(int(domain.low), int(domain.high)).astype("float32")
    edges, heights = (
        x[:, decision, ..., None].astype("float32") for x in (curves.edges, curves.heights[..., 0])
    )
    chance = heights[:, 0]
    for piece in range(1, heights.shape[1]):
        chance += (heights[:, piece] - heights[:, piece - 1]) * (card - edges[:, piece]).clip(0, 1)
    return chance


def _of_member(situation: Situation, member: Any, pairing: Array) -> Array:
    """Returns a member's weights (G, A) in its own row of the (B, G) games."""
    return member.weights(Situation(*(x[pairing] if np.ndim(x) > 1 else x for x in situation)))


def _weights(rule: Learned | Looked | Called, question: Question, layout: Layout) -> Array:
    if isinstance(rule, Learned):
        return rule.weights(question.situation)
    if isinstance(rule, Looked):
        return jnp.asarray(rule.weights)[question.handle]
    width = layout.legal.shape[-1]
    shape = jax.ShapeDtypeStruct((*question.asked.shape, width), "float32")
    handles = jnp.where(question.asked, question.handle, -1)
    return jax.pure_callback(
        partial(rule.weights, width), shape, handles, vmap_method="broadcast_all"
    )


def _compiled(game: Game, seat: int, rule: Rule, host: Host) -> Any:
    """Returns a rule in the quickest form that compiled code can play."""
    graph, source = model_of(game).graph, rule.source
    if member := source if isinstance(source, Learned) else tabulating.as_member(game, rule, seat):
        return member
    if graph is None and isinstance(source, StateTable):
        raise InputError(
            "the strategy is a table over another game's states: give one for this game, under "
            "the same rules"
        )
    if graph is None:
        return Called(host, rule)
    listing, entries = graph.listing, graph.listing.entries_of(seat)
    weights = np.zeros((len(graph.menus), game.seats[seat].actions), "float32")
    weights[listing.entry_sets[entries], listing.sets.actions[entries]] = tabulating.by_rule(
        game, rule, seat
    )
    return Looked(weights)
