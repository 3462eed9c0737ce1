"""Deal numbered games on the device."""

import jax
import jax.numpy as jnp
import numpy as np

from evo.games import chance
from evo.games.protocol import Game, Scene
from evo.payoffs import bits
from strategies.arrays import Array

_LARGEST_UNLISTED_TREE = 64


def draw_scene(
    game: Game,
    key: Array,
    first: Array,
    count: int,
    *,
    quasi: bool = False,
    stream: Array = 0,
    stored: bool = True,
) -> Scene:
    """Deal and work out, in float32, the `count` deals numbered from `first`."""
    # Compiling every path of a large tree is slow, and a listed game has them worked out already.
    listed = game.listed if game.play.size > _LARGEST_UNLISTED_TREE else None
    needed = 1 if listed else len(chance.ranges(game.chance))
    if quasi:
        words = bits.sobol_words(key, first, count, needed)
    else:
        words = bits.random_words(key, first, count, needed, stream, stored=stored)
    if listed is None:
        return game.play.scene(chance.deal(game.chance, words), count, "float32")
    cuts = (np.cumsum(listed[1])[:-1] * (2**32 - 1)).astype("uint32")
    rows = jnp.searchsorted(cuts, words[0])
    return jax.tree.map(  # type: ignore[no-any-return]
        lambda a: jnp.asarray(a, "float32" if a.dtype.kind == "f" else None)[..., rows], listed[0]
    )
