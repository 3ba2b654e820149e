"""The trie walk's output in terms of the patterns that were asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.block import Block
from spark_seqpat.kernels.patterns import Matcher, Patterns
from spark_seqpat.kernels.ragged import Ints, owners_of
from spark_seqpat.kernels.walk import walk
from spark_seqpat.timing import Timing


class Found(NamedTuple):
    """History `histories[i]` contains pattern `patterns[i]`, at `runs[i]` as in `Hits`."""

    histories: Ints
    patterns: Ints
    runs: Ints


class Selection(NamedTuple):
    """A matcher for distinct patterns, with each node's pattern number, or -1 for a mere prefix."""

    matcher: Matcher
    numbers: Ints
    patterns: int

    @classmethod
    def of(cls, patterns: Patterns, timing: Timing) -> Selection:
        matcher, nodes = patterns.matcher(timing)
        numbers = np.full(matcher.trie.nodes, -1, np.int32)
        numbers[nodes] = np.arange(len(patterns))
        return cls(matcher, numbers, len(patterns))

    def find(self, block: Block, trace: int = 0, latest: bool = False) -> Iterator[Found]:
        """Every (history, pattern) that matches, in pieces of whole histories."""
        for hits in walk(block, self.matcher, trace, latest):
            numbers = self.numbers.take(hits.nodes)
            asked = np.flatnonzero(numbers >= 0)
            histories = owners_of(hits.starts).take(asked) + hits.first_history
            yield Found(histories, numbers.take(asked), hits.runs.take(asked, axis=0))
