"""Each customer's candidate items, with the features by which they are ranked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.walk import can_go_on, walk
from spark_seqpat.kernels.walk_loop import Hits
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Index, Ints, Mask, owners_of
from spark_seqpat.model.timing import FOREVER
from spark_seqpat.offers.choice_kernels import Barred, Candidates

# The features of a candidate, which docs/weekly-list.md describes. All but the first are
# logarithms. The last four are 0 for an item that is new to the customer.
FEATURES = (
    *("constant", "affinity", "rule", "trend", "recent buyers", "items owned", "activity"),
    *("slowly fading purchases", "quickly fading purchases", "purchases", "repeat rate"),
)
# An item's *affinity* is how strongly a customer's own items suggest it. It is held as a whole
# number of AFFINITY_UNIT. Its feature is log(1 + affinity / SLIGHT_AFFINITY), so an affinity well
# below SLIGHT_AFFINITY counts for almost nothing.
AFFINITY_UNIT, SLIGHT_AFFINITY = 2.0**-14, 0.02
# No feature is further from 0 than this, so that the fit can count candidates by their features.
FEATURE_LIMIT = 31 / 3
# Candidates per piece, beyond the room that one history may need.
PIECE = 1 << 15


class Offers(NamedTuple):
    """The rules, indexed for the kernel. An *offer* is a rule with one item of its consequent.

    A rule *fires* for a customer who has matched its antecedent recently enough. The end of the
    latest such match is its *trigger*.
    """

    by_item: Ints  # item i has the offers by_item[i]:by_item[i + 1], strongest first
    nodes: Ints  # by offer: the trie node of its antecedent
    strengths: NDArray[np.float32]  # by offer: the value of the feature "rule"
    opens: Ints  # by offer: the least time since its trigger at which it applies
    closes: Ints  # by offer: the greatest such time
    by_node: Ints  # node n leads to node_items[by_node[n]:by_node[n + 1]], strongest first
    node_items: Ints


class Market(NamedTuple):
    """What a log says about its items at one moment."""

    period: float  # the half-life of a quickly fading purchase; a slowly fading one's is four
    features: NDArray[np.float32]  # (items, 3): trend, recent buyers and repeat rate
    sellers: Ints  # the items that have recent buyers, those with the most first
    rows: Ints  # by item: its row of `affinity`, or -1
    columns: Ints  # by item: its column, or -1
    targets: Ints  # by column: its item
    affinity: Ints  # int16: how much having the row's item speaks for buying the column's


class Choice(NamedTuple):
    """Which items become candidates."""

    on_offer: Mask  # by item
    is_seller: Mask  # by item: whether it may be offered without a rule
    top: int  # how many best sellers are always among them
    by_affinity: int  # how many are chosen by affinity and trend
    by_rules: int  # how many are shared out among the rules that fire
    needs_rule: bool  # whether every candidate needs a rule, even one of the customer's own items


class _Scratch(NamedTuple):
    """Working arrays of `_candidates`.

    They hold basket and history numbers, which only rise through a block. So what an earlier
    history left in them can be recognised, and need not be cleared.
    """

    last_bought: Ints  # by item: the last basket so far that has it
    purchases: NDArray[np.float32]  # (items, 3): slowly fading, quickly fading and all
    barred_for: Ints  # by item or category: the last history that may not have it
    listed_for: Ints  # by item: the last history that had it as a candidate
    fired: Ints  # by node: the last basket of its latest match, if that is recent enough


def candidates(
    block: Block,
    matcher: Matcher,
    offers: Offers,
    market: Market,
    choice: Choice,
    now: Ints,
    barred: Barred,
) -> Iterator[Candidates]:
    """Yield the candidates of each history, for some histories at a time.

    `matcher` finds the rules' antecedents, and `now` has each history's present time. Each piece
    overwrites the arrays of the one before.
    """
    items = len(market.rows)
    scratch = _Scratch(
        np.full(items, -1, np.int32),
        np.empty((items, 3), np.float32),
        barred.unmarked(),
        np.full(items, -1, np.int32),
        np.full(matcher.trie.nodes, -1, np.int32),
    )
    numbers = np.empty((len(Candidates._fields) - 1, PIECE + items), np.int64)
    features = np.empty((PIECE + items, len(FEATURES)), np.float32)
    for hits in walk(block, matcher, trace=2, latest=True):
        fires = np.ones(len(hits.nodes), np.bool_)
        if matcher.timing.is_limited:
            histories = owners_of(hits.starts) + hits.first_history
            fires = can_go_on(block, histories, hits.runs, now[histories], matcher.timing)
        done, given = 0, (offers, market, choice, fires, now, barred)
        while done < len(hits.starts) - 1:
            done, size = _candidates(block, hits, done, *given, scratch, numbers, features)
            limited = features[:size].clip(-FEATURE_LIMIT, FEATURE_LIMIT, out=features[:size])
            yield Candidates._make([*numbers[:, :size], limited])


@kernel
def _candidates(
    block: Block,
    hits: Hits,
    done: int,
    offers: Offers,
    market: Market,
    choice: Choice,
    fires: Mask,
    now: Ints,
    barred: Barred,
    scratch: _Scratch,
    numbers: Ints,
    features: NDArray[np.float32],
) -> tuple[int, int]:
    """Write the candidates of the histories in `hits`, from number `done`, until a piece is full.

    `hits` has the latest match of each antecedent. `fires` marks those that a basket at
    `now[history]` could still follow. Items are proposed from four sources: the history's own,
    those of highest affinity, those that firing rules offer, and best sellers. `choice` says how
    many, and `barred` which ones a history may not have.

    Each candidate fills a column of `numbers`, which has a row for each integer field of
    `Candidates`, and a row of `features`. Return the next history, and the number of candidates
    written.
    """
    last_bought, purchases, barred_for, listed_for, fired = scratch
    categories, on_offer, times = barred.categories, choice.on_offer, block.times
    by_item, nodes, opens, closes = offers.by_item, offers.nodes, offers.opens, offers.closes
    # A history's own items come first here, then those that are proposed for it, some twice.
    most_proposed = 2 * len(last_bought) + len(offers.node_items) + choice.by_affinity
    proposed = np.empty(most_proposed, np.int32)
    affinity = np.empty(len(market.targets), np.int32)
    weights = np.exp(market.features[market.targets, 0] / 2) * on_offer[market.targets]
    size = 0
    while done < len(hits.starts) - 1 and size <= PIECE:
        history = hits.first_history + done
        first, present = block.histories[history], now[history]
        owned, activity = _read_history(
            block, history, present, market, scratch, proposed, affinity
        )
        for at in range(barred.starts[history], barred.starts[history + 1]):
            barred_for[barred.codes[at]] = history

        by_affinity = proposed[owned:][: choice.by_affinity]
        count = owned + _most_akin(
            affinity, weights, market.targets, history, first, categories, scratch, by_affinity
        )
        firing = 0
        for hit in range(hits.starts[done], hits.starts[done + 1]):
            if fires[hit]:
                node = hits.nodes[hit]
                fired[node] = hits.runs[hit, 0, 1]
                firing += offers.by_node[node] < offers.by_node[node + 1]
        for node in hits.nodes[hits.starts[done] : hits.starts[done + 1]]:
            room = choice.by_rules // max(firing, 1) + 1 if fired[node] >= first else 0
            for at in range(offers.by_node[node], offers.by_node[node + 1]):
                if room == 0:
                    break
                item = proposed[count] = offers.node_items[at]
                is_allowed = barred_for[item] != history and barred_for[categories[item]] != history
                count, room = count + is_allowed, room - is_allowed
        first_seller = count
        for item in market.sellers:
            if count - first_seller == choice.top:
                break
            proposed[count] = item
            count += (
                on_offer[item]
                and barred_for[item] != history
                and barred_for[categories[item]] != history
            )

        size_feature, activity_feature = np.log(owned + 1), np.log(activity + 0.1)
        for place in range(count):
            item = np.uintp(proposed[place])
            if listed_for[item] == history or not on_offer[item]:
                continue
            if barred_for[item] == history or barred_for[categories[item]] == history:
                continue
            best, since, is_own = np.int64(-1), max(first, last_bought[item]), place < owned
            for offer in range(np.uintp(by_item[item]), np.uintp(by_item[item + np.uintp(1)])):
                end = fired[np.uintp(nodes[offer])]
                if end >= since and opens[offer] <= _since(times[end], present) <= closes[offer]:
                    best = np.int64(offer)
                    break
            has_other_reason = is_own or choice.is_seller[item] or place >= first_seller
            if best < 0 and (choice.needs_rule or not has_other_reason):
                continue
            listed_for[item], column = history, market.columns[item]
            numbers[0, size], numbers[1, size] = history, item
            numbers[2, size], numbers[3, size] = is_own, best
            numbers[4, size] = times[fired[nodes[best]]] if best >= 0 else 0
            akin = max(affinity[column], 0) if column >= 0 else 0
            features[size, 0] = 1
            features[size, 1] = np.log(np.float32(1 + akin * (AFFINITY_UNIT / SLIGHT_AFFINITY)))
            features[size, 2] = offers.strengths[best] if best >= 0 else 0
            features[size, 3] = market.features[item, 0]
            features[size, 4] = market.features[item, 1]
            features[size, 5], features[size, 6] = size_feature, activity_feature
            for kind in range(3):
                features[size, 7 + kind] = (
                    np.log(purchases[item, kind] + np.float32(0.05)) if is_own else 0
                )
            features[size, 10] = market.features[item, 2] if is_own else 0
            size += 1
        done += 1
    return done, size


@kernel
def _read_history(
    block: Block,
    history: Index,
    now: Index,
    market: Market,
    scratch: _Scratch,
    owned: Ints,
    affinity: Ints,
) -> tuple[int, float]:
    """Sum up what one history of the block has bought, as seen from the time `now`.

    Write its distinct items to `owned`, and their purchases and last baskets to `scratch`. Write to
    `affinity` the sum of those items' rows of `market.affinity`. Return the number of items, and
    the history's *activity*: its number of baskets, with older ones slowly fading.
    """
    last_bought, purchases = scratch.last_bought, scratch.purchases
    rows, matrix = market.rows, market.affinity
    first, count, activity = block.histories[history], 0, 0.0
    affinity[:] = 0
    for basket in range(first, block.histories[history + 1]):
        slow = 0.5 ** (_since(block.times[basket], now) / market.period / 4)
        activity += slow
        for entry in range(block.baskets[basket], block.baskets[basket + 1]):
            item = np.uintp(block.items[entry])
            if last_bought[item] < first:
                purchases[item, 0] = purchases[item, 1] = purchases[item, 2] = 0
                owned[count] = item
                count += 1
                if rows[item] >= 0:
                    row = np.uintp(rows[item])
                    for column in range(len(affinity)):
                        affinity[column] += matrix[row, column]
            last_bought[item] = basket
            purchases[item, 0] += slow
            purchases[item, 1] += slow**4
            purchases[item, 2] += 1
    return count, activity


@kernel
def _most_akin(
    affinity: Ints,
    weights: NDArray[np.float32],
    targets: Ints,
    history: Index,
    first: Index,
    categories: Ints,
    scratch: _Scratch,
    out: Ints,
) -> int:
    """Fill `out` with the items of highest `affinity * weights`, best first. Return how many.

    `affinity`, `weights` and `targets` are by column of the affinity matrix, and `targets` gives
    the item. Only items with a positive score are taken. Those that the history has bought are
    passed over, as are those barred to it by item or by `categories[item]`. `first` is its first
    basket.
    """
    scores = np.zeros(len(out), np.float32)
    last_bought, barred_for = scratch.last_bought, scratch.barred_for
    count, least = 0, np.float32(0)
    for column in range(len(affinity)):
        score = np.float32(affinity[column]) * weights[column]
        if score <= least:
            continue
        item = targets[column]
        if last_bought[item] < first and history not in (
            barred_for[item],
            barred_for[categories[item]],
        ):
            place = min(count, len(out) - 1)
            while place > 0 and scores[place - 1] < score:
                scores[place], out[place] = scores[place - 1], out[place - 1]
                place -= 1
            scores[place], out[place] = score, item
            count, least = min(count + 1, len(out)), scores[-1]
    return count


@kernel
def _since(time: Index, now: Index) -> Index:
    """Return `now - time`, or the greatest int64 if it is more than that."""
    return FOREVER if now >= 0 and time < now - FOREVER else now - time
