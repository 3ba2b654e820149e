"""The two ways of counting support give the same counts."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_seqpat.kernels import support
from spark_seqpat.kernels.bitmaps import LANES
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ragged, starts_of
from spark_seqpat.model.timing import Timing

elements = st.frozensets(st.integers(0, 4), min_size=1, max_size=3).map(sorted)
patterns = st.lists(st.lists(elements, min_size=1, max_size=6), min_size=1, max_size=30)
lengths = st.lists(
    st.sampled_from([0, 1, 2, 7, 8, 9, 63, 64, 65, 1024, 1025, 3000]), min_size=1, max_size=8
)


def block_of(lengths, seed):
    """A long history has about as many items as a short one, so matches lie anywhere in it."""
    rng, baskets = random.Random(seed), []
    for length in lengths:
        for _ in range(length):
            baskets.append([item for item in range(6) if rng.random() < min(0.5, 4 / length)])
    baskets = Ragged.of(baskets)
    return Block.of_sequences(starts_of(np.array(lengths)), baskets.starts, baskets.values)


def counted(monkeypatch, block, matcher, **choice):
    with monkeypatch.context() as patch:
        for name, value in choice.items():
            patch.setattr(support, name, value)
        (counts,) = support.count_support(block, matcher)
        return counts.dense(matcher.trie.nodes).tolist(), len(support._divide(block, matcher)[0])


@pytest.mark.parametrize("most_planes", [1, 128, 1000])
@given(patterns, lengths, st.sampled_from([0, LANES - 1, 2 * LANES]), st.integers(0, 1000))
def test_bitmaps_count_as_the_walk_does(monkeypatch, most_planes, patterns, lengths, short, seed):
    lengths = lengths + [3] * short
    block, (matcher, _) = block_of(lengths, seed), Matcher.of(Patterns.of(patterns), Timing())
    walked, none = counted(monkeypatch, block, matcher, MOST_PLANES=0)
    tiled, some = counted(
        monkeypatch, block, matcher, MOST_PLANES=most_planes, PLANES_PER_ENTRY=10**9
    )
    assert tiled == walked
    assert none == 0
    assert some == sum(0 < length <= 8 * most_planes for length in lengths) or not any(walked)
