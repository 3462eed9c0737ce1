"""Random words, and the deals that are made of them."""

from collections import Counter

import jax
import numpy as np
import pytest
from scipy import stats

from evo import Deck, Die, Uniform
from evo.core import chance
from evo.jax_utils import bits
from evo.tracing.samples import list_deals
from evo.tracing.terms import Terms

KEY = bits.keys(0)[0]


def test_threefry_gives_the_known_answer():
    """Random123's test vector for 20 rounds, with a key and a counter of zeros."""
    found = bits.threefry(np.zeros(2, "uint32"), list(np.zeros(4, "uint32")))
    assert list(map(int, found)) == [0x9C6CA96A, 0xE17EAE66, 0xFC10ECD4, 0x5256A7D8]


def test_threefry_agrees_with_jaxs_own():
    theirs = pytest.importorskip("jax._src.random.threefry4x32").threefry4x32_p
    counter = list(np.random.default_rng(0).integers(2**32, size=(4, 8), dtype="uint32"))
    key = [np.full(8, word, "uint32") for word in (*KEY, 0, 0)]
    assert (np.array(bits.threefry(KEY, counter)) == np.array(theirs.bind(*key, *counter))).all()


def test_a_deal_depends_on_its_number_alone_even_past_32_bits():
    words = jax.jit(lambda first, stream: bits.random_words(KEY, first, 8, 6, stream))
    across, after, start = (np.array(words(first, 0)) for first in (2**32 - 3, 2**32, 0))
    assert (across[:, 3:] == after[:, :5]).all()
    assert len(np.unique([after, start, words(0, 1)])) == 3 * 8 * 6


def test_sobol_blocks_join_up_and_fill_every_stratum():
    whole = np.array(jax.jit(lambda: bits.sobol_words(KEY, 0, 256, 3))())
    part = np.array(jax.jit(lambda: bits.sobol_words(KEY, 192, 64, 3))())
    assert (whole[:, 192:] == part).all()
    assert (np.sort(whole >> 24) == np.arange(256)).all()


def test_seeds_and_purposes_have_keys_of_their_own():
    keys = [bits.keys(seed, purpose) for seed in (0, 1, 2**32, 2**64) for purpose in bits.Purpose]
    assert len(np.unique(keys)) == 2 * len(keys)


@pytest.mark.parametrize(
    "sources",
    [
        [Deck(5, draws=5)],
        [Deck(3, suits=2, draws=4)],
        [Deck(13, suits=4, draws=2)],
        [Die(7), Die(3, weights=[1, 2, 5]), Deck(2, draws=2)],
    ],
)
def test_deals_come_as_often_as_the_list_of_deals_says(sources):
    count = 50_000
    seen = Counter(zip(*(card.tolist() for card in chance.probe(sources, count)), strict=True))
    terms = Terms(lambda: 0)
    for source in sources:
        terms.deal(source)
    cards, chances = list_deals(terms)
    observed = [seen[deal] for deal in zip(*cards, strict=True)]
    assert sum(observed) == count
    assert stats.chisquare(observed, count * chances).pvalue > 1e-3


def test_the_extreme_words_deal_the_extreme_cards():
    sources = [Uniform(), Die(65_535), Die(2, weights=[1, 9]), Deck(771, suits=85)]
    number, *cards = chance.deal(sources, [np.array([0, 2**32 - 1], "uint32")] * 4)
    assert 0 < number[0] < 1e-6 < 1 - 1e-6 < number[1] < 1
    assert np.array(cards).tolist() == [[1, 65_535], [1, 2], [1, 771]]
