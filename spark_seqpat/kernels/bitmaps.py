"""Counting support for many histories at once, with one bit for each basket.

Take the history `a → b → a → c`, and write its bits with the first basket on the left. To test
`a → c`, take the baskets after the first `a`, and see whether any of them holds `c`::

    bitmap of a    1 0 1 0
    after          0 1 1 1
    bitmap of c    0 0 0 1    `after & bitmap` is not zero, so the history contains `a → c`

Every trie node has such an `after`, which is used to test its children.

A *tile* is 256 histories side by side, each in a *lane* that is one byte wide. A *plane* is one
byte from every lane, so the first holds baskets 0 to 7 of all 256, the next 8 to 15, and so on. The
processor tests a whole plane in a few instructions. The intrinsics at the end of this file write
those as LLVM vector operations, which LLVM compiles for whatever processor it runs on.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import LitemsetMap, Matcher
from spark_seqpat.model.ragged import Index, Ints
from spark_seqpat.model.trie import Trie

LANES = 256
Bytes = NDArray[np.uint8]
_PLANE = ir.VectorType(ir.IntType(8), LANES)
_ZEROS = ir.Constant(_PLANE, None)


def planes_for(baskets: Ints) -> Ints:
    """Return how many planes each tile needs, given the histories' lengths in rising order."""
    longest = np.append(baskets[LANES - 1 :: LANES], baskets[len(baskets) // LANES * LANES :][-1:])
    return (longest + 7) >> 3


def count_in_tiles(block: Block, histories: Ints, matcher: Matcher, counts: Ints) -> None:
    """Add to `counts[node]` the number of these histories that contain the node.

    Of the constraints, only `from_first` is heeded. The histories must not be empty, and must come
    shortest first.
    """
    mapping, trie, timing = matcher
    planes = planes_for(np.diff(block.histories)[histories])
    most = int(planes.max(initial=0)) * LANES
    bitmaps, after = _aligned(mapping.trie.nodes * most), _aligned((trie.depth + 1) * most)
    # A first step may lie in any basket, or else only in the lowest bit of the first plane.
    after[:most] = 0 if timing.from_first else 0xFF
    after[:LANES] |= 1
    # A litemset's bitmap is that of its node in the trie of items.
    node_of = np.empty(mapping.litemsets, np.int32)
    node_of[mapping.numbers[mapping.numbers >= 0]] = np.flatnonzero(mapping.numbers >= 0)
    bitmap_of = node_of[trie.symbols]
    for tile, height in enumerate(planes.tolist()):
        _fill(block, histories[tile * LANES : (tile + 1) * LANES], mapping, height, bitmaps)
        _count(bitmaps, height, trie, bitmap_of, after, most, counts)


def _aligned(size: int) -> Bytes:
    """Allocate bytes that start on a cache line, so that a plane is read in the fewest loads."""
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size]


@kernel
def _fill(block: Block, histories: Ints, mapping: LitemsetMap, planes: int, bitmaps: Bytes) -> None:
    """Write one tile's bitmaps. This is the 1995 paper's transformation phase, in bits.

    `histories` has the numbers of the tile's histories in `block`, one for each lane. `bitmaps`
    receives `planes` planes for each node of `mapping.trie`, one node after another. Single items
    are read from the baskets. A larger itemset's bitmap is its parent's ANDed with its last item's.
    """
    trie, size = mapping.trie, planes * LANES
    bitmaps[: trie.alphabet * size] = 0
    for lane in range(len(histories)):
        first = block.histories[histories[lane]]
        for place in range(block.histories[histories[lane] + 1] - first):
            byte, bit = (place >> 3) * LANES + lane, np.uint8(1 << (place & 7))
            start, stop = block.baskets[first + place], block.baskets[first + place + 1]
            for entry in range(np.uintp(start), np.uintp(stop)):
                if block.items[entry] < trie.alphabet:
                    bitmaps[np.uintp(block.items[entry] * size + byte)] |= bit
    for parent in range(len(trie.symbols)):
        for node in range(trie.children[parent], trie.children[parent + 1]):
            _both(bitmaps, parent * size, bitmaps, trie.symbols[node] * size, node * size, planes)


@kernel
def _count(
    bitmaps: Bytes,
    planes: int,
    trie: Trie,
    bitmap_of: Ints,
    after: Bytes,
    stride: int,
    counts: Ints,
) -> None:
    """Add to `counts[node]` the number of the tile's histories that contain each node of `trie`.

    `bitmaps` is as `_fill` wrote it, with `planes` planes in each, and `bitmap_of[node]` says which
    belongs to the node's last litemset. The walk is depth first, and goes no deeper where no
    history of the tile has a node.

    `after` is working space, with `stride` bytes for each depth. `after[depth * stride:]` belongs
    to the parent of the nodes at that depth, and for depth 0 marks where a pattern may begin. Its
    first `skipped[depth]` planes are all zero, and are neither written nor read.
    """
    children, size = trie.children, planes * LANES
    cursors, stops = np.zeros(trie.depth, np.int64), np.full(trie.depth, trie.alphabet)
    skipped = np.zeros(trie.depth, np.int64)
    depth = 0
    while depth >= 0:
        node, stop, first = cursors[depth], stops[depth], skipped[depth]
        ours, height = depth * stride + first * LANES, planes - first
        depth -= 1
        while node < stop:
            at = np.uintp(node)
            node += 1
            theirs = np.int64(bitmap_of[at]) * size + first * LANES
            found = _lanes_with_both(after, ours, bitmaps, theirs, height)
            counts[at] += found
            if children[at] < children[at + np.uintp(1)] and found:
                empty = _following(after, ours, bitmaps, theirs, ours + stride, height)
                if empty < height:
                    cursors[depth + 1], depth = node, depth + 2
                    cursors[depth], stops[depth] = children[at], children[at + np.uintp(1)]
                    skipped[depth] = first + empty
                    break


class _Planes:
    """Emits the LLVM code that the intrinsics below share: a loop over two runs of planes.

    Each intrinsic takes `(a, a_at, b, b_at, ..., planes)`. `a` and `b` are byte arrays, the runs
    start at the byte offsets `a_at` and `b_at`, and both are `planes` planes long.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder, self._arguments = builder, arguments
        arrays = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2)
        )
        self._a, self._b = (array.data for array in arrays)

    def loop(self) -> Any:
        return cgutils.for_range(self.builder, self._arguments[-1])

    def both(self, plane: Any) -> Any:
        """Emit `a & b` for one plane of the two runs."""
        a, b = self._at(self._a, 1, plane), self._at(self._b, 3, plane)
        return self.builder.and_(self.builder.load(a, align=1), self.builder.load(b, align=1))

    def store(self, value: Any, plane: Any) -> None:
        """Emit a write to one plane of the output, which starts at `a[out_at]`."""
        self.builder.store(value, self._at(self._a, 4, plane), align=1)

    def marked_lanes(self, value: Any) -> Any:
        """Return an integer with a bit for each lane that is not zero."""
        is_marked = self.builder.icmp_unsigned("!=", value, _ZEROS)
        return self.builder.bitcast(is_marked, ir.IntType(LANES))

    def _at(self, data: Any, argument: int, plane: Any) -> Any:
        builder = self.builder
        offset = builder.add(self._arguments[argument], builder.mul(plane, plane.type(LANES)))
        return builder.bitcast(builder.gep(data, [offset]), _PLANE.as_pointer())


_RUNS = (types.uint8[::1], types.int64, types.uint8[::1], types.int64)


@intrinsic  # type: ignore[untyped-decorator]
def _both(_: Any, a: Any, a_at: Index, b: Any, b_at: Index, out_at: Index, planes: Index) -> Any:
    """Write the AND of `a[a_at:]` and `b[b_at:]` to `a[out_at:]`, for `planes` planes."""

    def generate(*given: Any) -> None:
        code = _Planes(*given)
        with code.loop() as loop:
            code.store(code.both(loop.index), loop.index)

    return types.void(*_RUNS, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _lanes_with_both(_: Any, a: Any, a_at: Index, b: Any, b_at: Index, planes: Index) -> Any:
    """Count the lanes in which `a[a_at:]` and `b[b_at:]` share a bit, within `planes` planes."""

    def generate(*given: Any) -> Any:
        code = _Planes(*given)
        builder, seen = code.builder, cgutils.alloca_once_value(code.builder, _ZEROS)
        with code.loop() as loop:
            builder.store(builder.or_(builder.load(seen), code.both(loop.index)), seen)
        return builder.trunc(builder.ctpop(code.marked_lanes(builder.load(seen))), ir.IntType(32))

    return types.int32(*_RUNS, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _following(
    _: Any, a: Any, a_at: Index, b: Any, b_at: Index, out_at: Index, planes: Index
) -> Any:
    """Write to `a[out_at:]`, for each lane, the bits that follow the first bit common to two runs.

    The runs are `planes` planes of `a[a_at:]` and of `b[b_at:]`. Given a parent's `after` and a
    child's bitmap, this makes the child's `after`. Return how many planes at its start are all
    zero.
    """

    def generate(*given: Any) -> Any:
        code, count = _Planes(*given), ir.IntType(64)
        builder = code.builder
        seen, empty = (cgutils.alloca_once_value(builder, zero) for zero in (_ZEROS, count(0)))
        with code.loop() as loop:
            both, before = code.both(loop.index), builder.load(seen)
            # `x ^ -x` has the bits above the lowest bit of x. If a lane had its first bit in an
            # earlier plane, all the bits of this plane follow it.
            is_later = builder.sext(builder.icmp_unsigned("!=", before, _ZEROS), _PLANE)
            following = builder.or_(is_later, builder.xor(both, builder.sub(_ZEROS, both)))
            code.store(following, loop.index)
            builder.store(builder.or_(before, both), seen)
            marked = code.marked_lanes(following)
            is_empty = builder.icmp_unsigned("==", marked, marked.type(0))
            builder.store(builder.add(builder.load(empty), builder.zext(is_empty, count)), empty)
        return builder.load(empty)

    return types.int64(*_RUNS, types.int64, types.int64), generate
