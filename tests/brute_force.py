"""A miner written straight from the definitions. It shares no code with the product.

A history is a list of (time, set of items). A pattern is a tuple of sorted tuples of items.
"""

import math
from functools import cache
from itertools import combinations
from statistics import median
from typing import NamedTuple


class Gaps(NamedTuple):
    window: int = 0
    min_gap: int = 0
    max_gap: float = math.inf
    max_span: float = math.inf
    max_skip: float = math.inf
    from_first: bool = False


class Run(NamedTuple):
    """Baskets that serve as one step: their first and last time, and their first and last place.

    `origin` is the time at which the match that leads up to them began.
    """

    begin: int
    end: int
    first: int
    last: int
    origin: int


NO_GAPS = Gaps()


def parse(text):
    """'a b|c' as a pattern."""
    return tuple(tuple(sorted(element.split())) for element in text.split("|"))


def history(text):
    """'a b|c' as a history at times 1, 2, ..."""
    return [(time, set(basket)) for time, basket in enumerate(parse(text), 1)]


def runs_holding(element, baskets, window):
    for first in range(len(baskets)):
        union = set()
        for last in range(first, len(baskets)):
            if baskets[last][0] - baskets[first][0] > window:
                break
            union |= baskets[last][1]
            if union.issuperset(element):
                yield Run(baskets[first][0], baskets[last][0], first, last, baskets[first][0])


def follows(run, before, gaps):
    return (
        run.begin - before.end > gaps.min_gap
        and run.end - before.begin <= gaps.max_gap
        and run.end - before.origin <= gaps.max_span
        and run.first - before.last - 1 <= gaps.max_skip
    )


def is_in_time(run, baskets, time, gaps):
    """Whether one more basket at this time would not be too late to follow the run."""
    return follows(Run(math.inf, time, len(baskets), len(baskets), time), run, gaps)


def valid_runs(pattern, baskets, gaps=NO_GAPS):
    """For each element, the runs at which a match up to there can end."""
    reached = []
    for element in pattern:
        runs = runs_holding(element, baskets, gaps.window)
        if reached:
            runs = {
                r._replace(origin=b.origin)
                for r in runs
                for b in reached[-1]
                if follows(r, b, gaps)
            }
        else:
            runs = [r for r in runs if r.end - r.begin <= gaps.max_span]
            runs = [r for r in runs if r.first == 0 or not gaps.from_first]
        reached.append(sorted(runs))
    return reached


def freq(pattern, histories, gaps=NO_GAPS):
    return sum(bool(valid_runs(pattern, baskets, gaps)[-1]) for baskets in histories)


def with_groups(items, groups):
    return set(items).union(*(groups.get(item, ()) for item in items))


def extended(histories, groups):
    return [[(t, with_groups(items, groups)) for t, items in baskets] for baskets in histories]


def clash(items, groups):
    return any(
        a == b or a in groups.get(b, ()) or b in groups.get(a, ())
        for a, b in combinations(items, 2)
    )


def frequent(histories, min_count, gaps=NO_GAPS, groups=None, max_items=None):
    """Grow patterns at their end, which under any constraint can only make them rarer."""
    groups = groups or {}
    histories = extended(histories, groups)
    alphabet = sorted({item for baskets in histories for _, items in baskets for item in items})
    found, stack = {}, [((item,),) for item in alphabet]
    while stack:
        pattern = stack.pop()
        if clash(pattern[-1], groups) or (count := freq(pattern, histories, gaps)) < min_count:
            continue
        found[pattern] = count
        if sum(map(len, pattern)) != max_items:
            stack += [(*pattern, (item,)) for item in alphabet]
            stack += [(*pattern[:-1], (*pattern[-1], i)) for i in alphabet if i > pattern[-1][-1]]
    return found


def passes_filters(pattern, options, groups):
    items = [item for element in pattern for item in element]
    places = {"starts_with": pattern[0], "ends_with": pattern[-1], "containing": items}
    return (
        options.get("min_length", 1) <= len(pattern) <= options.get("max_length", len(pattern))
        and all(options[name] in place for name, place in places.items() if name in options)
        and not (options.get("no_repeats") and clash(items, groups))
    )


def has_named_items(histories, groups, options):
    """Whether the log has every item that the filters name."""
    items = with_groups([i for baskets in histories for _, b in baskets for i in b], groups or {})
    return all(
        options[n] in items for n in ("starts_with", "ends_with", "containing") if n in options
    )


def contains(container, pattern, groups, from_first=False):
    if from_first:
        has_first = with_groups(container[0], groups).issuperset(pattern[0])
        return has_first and contains(container[1:], pattern[1:], groups)
    rest = (with_groups(element, groups) for element in container)
    return all(any(basket.issuperset(element) for basket in rest) for element in pattern)


def gaps_of(options):
    return Gaps(**{name: options[name] for name in Gaps._fields if name in options})


def mine(histories, groups=None, **options):
    """The answer, as {pattern: freq}, for the product's own option names."""
    groups = groups or {}
    found = frequent(
        histories, options.get("min_count", 2), gaps_of(options), groups, options.get("max_items")
    )
    found = {p: count for p, count in found.items() if passes_filters(p, options, groups)}
    if k := options.get("top_k"):
        least = min(sorted(found.values())[-k:], default=0)
        return {p: count for p, count in found.items() if count >= least}
    kind = options.get("patterns", "maximal")
    if kind == "all":
        return found
    largest_first = sorted(found, key=lambda p: -sum(map(len, p)))
    return {
        p: count
        for p, count in found.items()
        if not any(
            q != p
            and (kind == "maximal" or found[q] == count)
            and contains(q, p, groups, options.get("from_first"))
            for q in largest_first
        )
    }


def wait(pattern, baskets, gaps=NO_GAPS):
    """From the antecedent's end to the consequent's, in the match that ends earliest."""
    *_, before, last = valid_runs(pattern, baskets, gaps)
    ends = [(run[1], b[1]) for run in last for b in before if follows(run, b, gaps)]
    if not ends:
        return None
    end, antecedent_end = min(ends)
    return end - antecedent_end


class Visit(NamedTuple):
    customer: int
    time: int
    items: set
    place: int
    had: set  # the items of the customer's earlier baskets


def visits_of(histories):
    return [
        Visit(
            customer, time, items, place, set().union(*(earlier for _, earlier in baskets[:place]))
        )
        for customer, baskets in enumerate(histories)
        for place, (time, items) in enumerate(baskets)
    ]


def appetites(histories, min_count):
    """Every visit, with its appetite for the items that are frequent enough for a link."""
    visits, weights = visits_of(histories), {}
    for item in set().union(*(visit.items for visit in visits)):
        open_visits = [visit for visit in visits if item not in visit.had]
        if (buyers := sum(item in visit.items for visit in open_visits)) >= min_count:
            weights[item] = buyers / sum(len(visit.items) for visit in open_visits)

    def appetite(visit):
        still_open = weights.keys() - visit.had
        new = len(visit.items & still_open)
        return new and new / sum(weights[item] for item in still_open)

    return [(visit, appetite(visit)) for visit in visits]


def new_buyers(rule, histories, gaps, period_of, visits_with_appetites):
    """The first purchases of the rule's last item in exposed baskets, and those expected."""
    *antecedent, (item,) = rule
    open_visits = [(v, appetite) for v, appetite in visits_with_appetites if item not in v.had]
    runs = [valid_runs(antecedent, baskets, gaps)[-1] for baskets in histories]

    @cache
    def rate(period):
        within = [(v, appetite) for v, appetite in open_visits if period_of(v.time) == period]
        bought = sum(item in v.items for v, _ in within)
        return bought and bought / sum(appetite for _, appetite in within)

    exposed = [
        (v, appetite)
        for v, appetite in open_visits
        if any(
            follows(Run(v.time, v.time, v.place, v.place, v.time), run, gaps)
            for run in runs[v.customer]
        )
    ]
    expected = sum(min(1, appetite * rate(period_of(v.time))) for v, appetite in exposed)
    return sum(item in v.items for v, _ in exposed), expected


def order(x, y, histories, period_of, daily_from):
    """The columns of the finding x → y that the test of order gives, apart from its q-value.

    Times must be whole days, and no period longer than seven of them.
    """

    @cache
    def share(item, day):
        baskets = [b for h in histories for time, b in h if period_of(time) == period_of(day)]
        if sum(item in items for items in baskets) >= daily_from:
            baskets = [b for h in histories for time, b in h if time == day]
        return sum(item in items for items in baskets) / sum(map(len, baskets))

    both, waits, by_week, by_habit = 0, [], 0, 0
    for baskets in histories:
        first_x, first_y = (next((t for t, b in baskets if i in b), None) for i in (x, y))
        if None in (first_x, first_y) or first_x == first_y:
            continue
        both, earlier = both + 1, min(first_x, first_y)
        waits += [first_y - first_x] * (first_x < first_y)
        later_x, later_y = (
            sum(len(b) * share(i, t) for t, b in baskets if t > earlier) for i in (x, y)
        )
        pull_x = share(x, earlier) * later_y
        pull_y = share(y, earlier) * later_x
        only_x = sum(x in b and y not in b for _, b in baskets)
        only_y = sum(y in b and x not in b for _, b in baskets)
        by_week += pull_x / (pull_x + pull_y)
        by_habit += pull_x * only_x / (pull_x * only_x + pull_y * only_y)
    return {
        "both": both,
        "in_order": len(waits),
        "in_order_expected": max(by_week, by_habit),
        "first_wait": median(waits),
    }


def poisson_tail(seen, mean):
    return 1 - sum(mean**k / math.factorial(k) for k in range(seen)) / math.exp(mean)


def binomial_tail(seen, trials, chance):
    return sum(
        math.comb(trials, k) * chance**k * (1 - chance) ** (trials - k)
        for k in range(seen, trials + 1)
    )


def q_values(p_values, tests):
    ranked = list(enumerate(sorted(p_values), 1))
    return [min(1, *(q * tests / rank for rank, q in ranked if q >= p)) for p in p_values]
