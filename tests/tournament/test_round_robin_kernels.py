"""On the same deals, every kernel and block size gives what playing them one by one gives."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from evo.core import chance
from evo.engines.sequence_form import sources
from evo.engines.sequence_form.buckets import Buckets
from evo.engines.sequence_form.kernels import Shared
from evo.inputs.loading import load
from evo.jax_utils import bits
from evo.strategies.curve import batch
from evo.strategies.text.parse import parse

FIRST, DEALS = 2**32 - 400, 1009


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seat", "blocks", "texts"),
    [
        (
            "draw-or-stand",
            0,
            (16, 2048),
            ["0", "0.6", "0.6000001", "table:1,0.25,0.5", "mixed:0.2,0.7"],
        ),
        ("le-her", 1, (2048, 64), ["6.375", "13", "mixed:3..9", "intervals:1..4,9"]),
    ],
)
def test_the_kernels_agree(name, seat, blocks, texts):
    with jax.enable_x64(True):
        game, key = load(name).game, bits.keys(0)[0]
        entrants = [parse(text, game.seats[seat].layout) for text in texts]
        rivals = entrants[1:]

        def dealt(key):
            words = bits.random_words(
                key, FIRST, DEALS, len(chance.ranges(game.chance)), stored=True
            )
            return game.sequence_form.work_out(chance.deal(game.chance, words), DEALS, "float64")

        dealt = jax.jit(dealt)(key)
        listed = sources.Listed(game=game, dealt=jax.device_get(dealt), weights=np.ones(DEALS))
        expected = [
            [listed.assess((row, rival)[:: 1 - 2 * seat], seat).value for rival in rivals]
            for row in entrants
        ]
        opponents = [None, batch(rivals)][:: 1 - 2 * seat]
        for kind, block in ((Shared, blocks[0]), (Buckets, blocks[1])):
            kernel = replace(kind.of(game, seat, batch(entrants), opponents, DEALS), block=block)
            found = jax.jit(kind.total)(kernel, key, np.int64(FIRST), np.int64(DEALS))
            np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)
