"""Fitting the ranking: stand one period back in the log, and learn from what was bought since."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spark_seqpat.algorithms.jobs import Blocks, Job, all_counts, dense_counts
from spark_seqpat.histories.seam import Histories
from spark_seqpat.kernels.block_arrays import keep_baskets
from spark_seqpat.kernels.support import count_support
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Mask
from spark_seqpat.model.significance import Floats
from spark_seqpat.model.timing import DAY
from spark_seqpat.offers.candidate_kernels import FEATURES, Choice, Market, Offers, candidates
from spark_seqpat.offers.catalogue import Catalogue, steadied
from spark_seqpat.offers.choice_kernels import Barred
from spark_seqpat.offers.market import Vantage, market_at
from spark_seqpat.offers.request import Request, is_product

PERIOD = 28 * DAY
# Pairs are counted, and weights fitted, on a sample of about this many customers and rows at most.
SAMPLE_CUSTOMERS, SAMPLE_ROWS = 20_000, 3_000_000
# A new item that has no rule may be offered for its affinity if it is among this many best sellers.
BEST_SELLERS = 200
# The default weights of `FEATURES`, for new items and for the customer's own. The fit is drawn
# towards them, so a log that is too small to say better nearly keeps them.
DEFAULT_WEIGHTS = np.array(
    [[-5, 1, 1, 0.5, 0, 0, 0, 0, 0, 0, 0], [-4, 0.3, 0.5, 0.5, 0, 0, 0, 0.5, 0, 0.5, 1]]
)
# About how many purchases it takes to overrule the defaults.
FIRMNESS = 10
# For fitting, candidates are counted by their features, so that only counts reach the driver. Each
# feature is rounded to thirds, and within `FEATURE_LIMIT` it takes this many bits of a key.
_STEPS, _BITS = 3, 6
_SHIFTS = 2 + _BITS * np.arange(len(FEATURES) - 1)
_KEYS = 4 << _BITS * len(_SHIFTS)
_MOST_CANDIDATES = 2 * (SAMPLE_ROWS + 200 * SAMPLE_CUSTOMERS)


@dataclass(frozen=True)
class Ranking:
    """A fitted ranking: the catalogue, the market as it is now, and the features' weights."""

    catalogue: Catalogue
    market: Market
    weights: Floats


def fit_ranking(catalogue: Catalogue, histories: Histories) -> Ranking:
    """Fit the features' weights to the log's last period.

    The candidates are made as they would have been one period before the log's end, and each is
    checked against what its customer bought since. A log that has no such past keeps the defaults.
    """
    size, items = histories.census.size, catalogue.vocabulary.items
    span, period = size.last_time - size.first_time, None
    if not histories.options.sequence:
        period = max(1, min(PERIOD, span // 4) if histories.clock.instants else span // 13)
    share = min(SAMPLE_CUSTOMERS / size.customers, SAMPLE_ROWS / size.account.used, 1)
    borrowed = _borrowed(catalogue, size.customers)
    with histories.blocks(items, catalogue.matcher.timing) as blocks:
        market = market_at(blocks, Vantage(None, period, share), size.last_time, borrowed)
        if not period or span <= period:
            return Ranking(catalogue, market, DEFAULT_WEIGHTS)

        then = Vantage(size.last_time - period + 1, period, share)
        earlier = market_at(blocks, then, size.last_time - period, borrowed)
        choice = choice_of(Request(), is_product(histories.view, items), earlier)
        confidences = _earlier_confidences(blocks, catalogue, then, size.customers)
        offers, _ = catalogue.offers(confidences, choice.on_offer, due_only=False)
        arguments = then, catalogue.matcher, offers, earlier, choice
        job = Job("fitting the ranking", _count_outcomes, arguments, _KEYS, _MOST_CANDIDATES)
        return Ranking(catalogue, market, _fitted(all_counts(blocks, job)))


def choice_of(request: Request, on_offer: Mask, market: Market) -> Choice:
    """Decide how many candidates each source proposes for this request."""
    top = min(request.top, len(on_offer))
    sellers = top if request.takes_sellers(on_offer) else 0
    is_seller = np.zeros(len(on_offer), np.bool_)
    is_seller[market.sellers[: BEST_SELLERS if sellers else 0]] = True
    # If only rules may fill the list, every rule that fires proposes its items.
    by_rules = 30 + 2 * top if sellers else 2**40
    return Choice(on_offer, is_seller, sellers, 30 + 2 * top, by_rules, needs_rule=not sellers)


def _borrowed(catalogue: Catalogue, customers: int) -> Floats:
    """Return the buyers and recent buyers to add to the log's own counts, by item.

    A log with fewer customers than the result makes up the difference from the result's counts.
    With a quarter as many customers, it borrows three quarters of each count.
    """
    result, borrowed = catalogue.result, np.zeros((2, len(catalogue.vocabulary.items)))
    recent = "recent_freq" if "recent_freq" in result.items.column_names else "freq"
    borrowed[:, : len(result.items)] = [result.items[name].to_numpy() for name in ("freq", recent)]
    return borrowed * max(0, 1 - customers / result.manifest.customers)


def _earlier_confidences(
    blocks: Blocks, catalogue: Catalogue, then: Vantage, customers: int
) -> Floats:
    """Return each rule's confidence as it was at the earlier vantage, or 0 if it was not frequent.

    The rules were mined from the whole log, including the purchases that the fit asks them to
    predict. With their mined confidences they would seem better than they are.
    """
    matcher, nodes = Matcher.of(catalogue.patterns, catalogue.matcher.timing)
    job = Job("counting the rules again", _count_earlier, (then, matcher), matcher.trie.nodes)
    counts, manifest = dense_counts(blocks, job), catalogue.result.manifest
    antecedents = matcher.trie.paths(nodes, catalogue.patterns.lengths).without_lasts().lasts
    least = catalogue.result.least_freq * then.share * customers / manifest.customers
    return np.where(counts[nodes] >= least, steadied(counts[nodes], counts[antecedents]), 0)


def _count_earlier(block: Block, then: Vantage, matcher: Matcher) -> Iterator[Counts]:
    return count_support(then.past(then.sample(block)), matcher)


def _count_outcomes(
    block: Block, then: Vantage, matcher: Matcher, offers: Offers, market: Market, choice: Choice
) -> Iterator[Counts]:
    """Count the candidates of the customers who came back, by features and by outcome.

    A key's lowest bit says whether the candidate was bought. The next says whether it was one of
    the customer's own items, and the rest hold its rounded features.
    """
    assert then.now is not None
    block = then.sample(block)
    later = keep_baskets(block, block.times >= then.now)
    has_past = np.diff(then.past(block).histories) > 0
    came_back = np.flatnonzero(has_past & (np.diff(later.item_starts) > 0))
    past, bought = then.past(block.take(came_back)), later.take(came_back).pairs
    starts, now = np.zeros(len(came_back) + 1, np.int64), np.full(len(came_back), then.now)
    nothing = Barred(starts, np.empty(0, np.int64), np.arange(len(market.rows)))
    keys, middle = [np.empty(0, np.int64)], 1 << (_BITS - 1)
    for rows in candidates(past, matcher, offers, market, choice, now, nothing):
        rounded = np.rint(rows.features[:, 1:] * _STEPS).astype(np.int64)
        own = bought[np.searchsorted(bought >> 32, rows.histories.min(initial=2**31)) :]
        own = own[own >> 32 <= rows.histories.max(initial=0)]
        is_bought = np.isin((rows.histories << 32) | rows.items, own)
        keys.append(((rounded + middle) << _SHIFTS).sum(axis=1) | (rows.is_own << 1) | is_bought)
    yield Counts.of_keys(np.concatenate(keys))


def _fitted(outcomes: Counts) -> Floats:
    """Fit two logistic regressions by Newton's method: one for new items, and one for own items.

    `outcomes` is the sum of what `_count_outcomes` yields. Each fit is drawn towards its defaults.
    """
    weights = DEFAULT_WEIGHTS.copy()
    for is_own, defaults in enumerate(DEFAULT_WEIGHTS):
        keys, counts = (column[outcomes.keys >> 1 & 1 == is_own] for column in outcomes)
        rounded = (keys[:, None] >> _SHIFTS) % (1 << _BITS) - (1 << (_BITS - 1))
        features = np.column_stack([np.ones(len(keys)), rounded / _STEPS])
        for _ in range(30):
            chances = 0.5 + 0.5 * np.tanh(features @ weights[is_own] / 2)
            pull = FIRMNESS * (weights[is_own] - defaults)
            slope = features.T @ (counts * ((keys & 1) - chances)) - pull
            curvature = (features.T * (counts * chances * (1 - chances))) @ features
            step = np.linalg.solve(curvature + FIRMNESS * np.eye(len(defaults)), slope)
            # A step can overshoot if the defaults are far off, so it may move no score by more than
            # 4.
            weights[is_own] += step / max(1, np.abs(features @ step).max(initial=0) / 4)
            if np.abs(step).max() < 1e-3:
                break
    return weights.round(4)
