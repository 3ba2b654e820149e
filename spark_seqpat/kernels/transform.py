"""The transformation phase, done on the fly: baskets become the litemsets that they hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.blocks import beyond
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import Mapping
from spark_seqpat.model.ragged import Ints

# Occurrences per piece: few enough to be still in the processor's cache when they are walked.
PIECE = 1 << 16


class Transformed(NamedTuple):
    """Consecutive histories of a block, from `first_history` on, by litemset.

    History i has the entries `histories[i]:histories[i + 1]`. Entry e says that `litemsets[e]` has
    the occurrences `entries[e]:entries[e + 1]`. Occurrence o is the run of the block's baskets from
    `begins[o]` to `ends[o]`, which is one basket unless there is a window.

    Only runs that hold no shorter run are listed, since shortening a run breaks no constraint. So
    both `begins` and `ends` rise within an entry.
    """

    first_history: int
    histories: Ints
    litemsets: Ints
    entries: Ints
    begins: Ints
    ends: Ints


def transform(block: Block, mapping: Mapping, window: int = 0) -> Iterator[Transformed]:
    """Transform a block piece by piece. Each piece's arrays are reused for the next."""
    past_window = beyond(block, window)
    tally, begun = np.zeros((2, mapping.litemsets), np.int32)
    latest = np.full(mapping.trie.alphabet, -1, np.int32)
    stack = np.empty((2, mapping.trie.nodes + 1), np.int32)
    history, capacity = 0, PIECE
    room = np.empty((8, capacity + 1), np.int32)
    while history < len(block.histories) - 1:
        done = _transform(block, history, mapping, past_window, tally, begun, latest, stack, room)
        if done:
            yield Transformed(history, room[0, : done + 1], room[1], room[2], room[3], room[4])
            history += done
        else:
            capacity *= 4
            room = np.empty((8, capacity + 1), np.int32)


@kernel
def _transform(
    block: Block,
    first_history: int,
    mapping: Mapping,
    past_window: Ints,
    tally: Ints,
    begun: Ints,
    latest: Ints,
    stack: Ints,
    room: Ints,
) -> int:
    """Fill `room` with as many whole histories as fit, and return how many.

    `latest[item]` is the last basket so far with the item. A litemset is in the window that ends at
    a basket if each of its items' `latest` is; its run begins at the smallest of them.
    """
    histories, litemsets, entries, begins, ends = room[0], room[1], room[2], room[3], room[4]
    met, met_begins, met_ends = room[5], room[6], room[7]
    children, symbols, numbers = mapping.trie.children, mapping.trie.symbols, mapping.numbers
    nodes, node_begins = stack[0], stack[1]
    items, alphabet, capacity = block.items, mapping.trie.alphabet, room.shape[1] - 1
    in_window = np.empty(alphabet + 1, np.int32)
    histories[0] = entries[0] = 0
    done = entry = size = 0

    for history in range(first_history, min(len(block.histories) - 1, first_history + capacity)):
        first_entry, count, active, full = entry, 0, 0, False
        oldest = block.histories[history]
        for basket in range(block.histories[history], block.histories[history + 1]):
            while past_window[oldest] <= basket:
                oldest += 1
            kept = 0
            if oldest < basket:
                for i in range(active):
                    in_window[kept] = in_window[i]
                    kept += latest[in_window[i]] >= oldest
            active = kept
            for at in range(np.uintp(block.baskets[basket]), np.uintp(block.baskets[basket + 1])):
                if items[at] < alphabet:
                    item = np.uintp(items[at])
                    in_window[np.uintp(active)] = item
                    active += latest[item] < oldest
                    latest[item] = basket

            # Breadth first through the mapping, from the items in the window.
            for i in range(active):
                nodes[i] = in_window[i]
                node_begins[i] = latest[np.uintp(in_window[i])]
            visited, reached = 0, active
            while visited < reached:
                node, begin = np.uintp(nodes[visited]), node_begins[visited]
                visited += 1
                for child in range(
                    np.uintp(children[node]), np.uintp(children[node + np.uintp(1)])
                ):
                    seen = latest[np.uintp(symbols[child])]
                    if seen >= oldest:
                        nodes[reached], node_begins[reached] = child, min(begin, seen)
                        reached += 1
                if numbers[node] < 0:
                    continue
                litemset = np.uintp(numbers[node])
                if tally[litemset] and begun[litemset] == begin:
                    continue
                if size + count == capacity:
                    full = True
                    break
                litemsets[np.uintp(entry)] = litemset
                entry += tally[litemset] == 0
                tally[litemset] += 1
                begun[litemset] = begin
                met[count], met_begins[count], met_ends[count] = litemset, begin, basket
                count += 1
            if full:
                break

        # A counting sort by litemset; `begun` is free to hold each litemset's next slot.
        for e in range(first_entry, entry):
            litemset = np.uintp(litemsets[e])
            begun[litemset] = entries[e]
            entries[e + 1] = entries[e] + tally[litemset]
            tally[litemset] = 0
        if full:
            latest[:] = -1
            break
        for i in range(count):
            slot = np.uintp(begun[np.uintp(met[i])])
            begun[np.uintp(met[i])] += 1
            begins[slot], ends[slot] = met_begins[i], met_ends[i]
        size += count
        done += 1
        histories[done] = entry
    return done
