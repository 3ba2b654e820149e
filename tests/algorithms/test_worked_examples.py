import pytest

import in_memory
from brute_force import history, parse
from logs import FIVE_CUSTOMERS, TEN_ROWS_ANSWER, TEN_ROWS_HISTORIES
from spark_seqpat.algorithms.apriori_some import backward_phase, forward_phase
from spark_seqpat.algorithms.on_the_fly import HeadsAndTails
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.kernels.transform import transform
from spark_seqpat.model.matcher import LitemsetMap

ALGORITHMS = ["apriori-all", "apriori-some", "dynamic-some", "gsp"]


def patterns(*texts):
    return set(map(parse, texts))


def test_the_ten_rows_have_five_litemsets():
    run = in_memory.Run(TEN_ROWS_HISTORIES, min_support="25%")
    expected = {"3": 4, "4": 2, "7": 3, "4 7": 2, "9": 3}
    assert run.decode(run.search().frequent()) == {parse(p): n for p, n in expected.items()}


def test_the_ten_rows_transform_to_litemset_letters(monkeypatch):
    monkeypatch.setattr(in_memory, "PARTITIONS", 1)
    run = in_memory.Run(TEN_ROWS_HISTORIES, min_support="25%")
    search = run.search()
    letters = dict(zip(map(parse, ["3", "4", "7", "4 7", "9"]), "ABCDE", strict=True))
    letter_of = [letters[pattern] for pattern in run.names(search.frequent().patterns)]
    (whole,) = run.histories.store.values
    block = whole.coded(run.vocabulary.items)
    (piece,) = transform(block, LitemsetMap.of(search.space.litemsets.itemsets))

    baskets = [set() for _ in block.times]
    for entry in range(piece.histories[-1]):
        for basket in piece.ends[piece.entries[entry] : piece.entries[entry + 1]]:
            baskets[basket].add(letter_of[piece.litemsets[entry]])
    order = map(whole.customers.to_pylist().index, range(5))
    spelt = ["".join(sorted(basket)) for basket in baskets]
    assert [spelt[block.histories[h] : block.histories[h + 1]] for h in order] == [
        ["A", "E"],
        ["A", "BCD"],
        ["AC"],
        ["A", "BCD", "E"],
        ["E"],
    ]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_answers_to_both_examples(algorithm):
    assert (
        in_memory.mine(TEN_ROWS_HISTORIES, min_support=0.25, algorithm=algorithm) == TEN_ROWS_ANSWER
    )
    found = in_memory.mine(FIVE_CUSTOMERS, min_count=2, algorithm=algorithm)
    assert set(found) == patterns("1|2|3|4", "1|3|5", "4|5")


def test_the_numbers_of_frequent_patterns():
    assert len(in_memory.mine(TEN_ROWS_HISTORIES, min_support=0.25, patterns="all")) == 9
    lengths = list(map(len, in_memory.mine(FIVE_CUSTOMERS, min_count=2, patterns="all")))
    assert [lengths.count(k) for k in (1, 2, 3, 4, 5)] == [5, 9, 5, 1, 0]


def test_doubling_skips_length_three_and_counts_its_leftovers_going_backward(monkeypatch):
    run = in_memory.Run(FIVE_CUSTOMERS, min_count=2)
    search = run.search()
    skipped = forward_phase(search, lambda k, _: 2 * k)
    assert [step.length for step in run.log.passes if step.phase == "forward"] == [2, 4]

    counted, count = [], SupportCounter.count

    def recording(counter, candidates, *rest):
        counted.extend(run.names(candidates))
        return count(counter, candidates, *rest)

    monkeypatch.setattr(SupportCounter, "count", recording)
    backward_phase(search, skipped)
    assert set(counted) == patterns("1|3|5", "1|4|5", "3|4|5")


def test_dynamic_some_joins_two_sequences_on_the_fly():
    run = in_memory.Run(FIVE_CUSTOMERS, min_count=2)
    search = run.search()
    search.count_length(2, "initialisation")
    pairs = search.frequent(range(2, 3)).patterns
    rows, freq, *_ = run.counter.count_on_the_fly(HeadsAndTails.of(pairs, pairs), 4, 1)
    names = run.names(pairs)
    joined = {names[i] + names[j]: n for (i, j), n in zip(rows, freq, strict=True)}
    assert joined == {parse("1|2|3|4"): 2, parse("1|3|4|5"): 1}


def test_only_a_later_occurrence_of_the_first_element_fits_the_gaps():
    times = [10, 25, 45, 50, 65, 90, 95]
    baskets = list(zip(times, map(set, parse("1 2|4 6|3|1 2|3|2 4|6")), strict=True))
    found = in_memory.mine([baskets], min_count=1, min_gap=5, max_gap=30, patterns="all")
    assert parse("1 2|3|4") in found
    assert parse("1 2|3|4") not in in_memory.mine(
        [baskets[:3] + baskets[4:]], min_count=1, min_gap=5, max_gap=30, patterns="all"
    )


def test_a_container_may_be_several_items_larger_under_a_maximum_gap():
    histories = [history("a|d")] * 2 + [history("a|b|c|d")] * 2
    assert in_memory.mine(histories, min_count=2, max_gap=1) == {parse("a|b|c|d"): 2}


def test_a_longer_pattern_may_be_more_frequent_than_its_subsequence():
    histories = [history("a|c")] * 2 + [history("a|b|c")] * 3
    found = in_memory.mine(histories, min_count=2, max_gap=1, patterns="closed")
    assert (found[parse("a|c")], found[parse("a|b|c")]) == (2, 3)


def test_an_item_that_repeats_inside_a_window():
    found = in_memory.mine([history("a|a|b")], min_count=1, window=1, patterns="all")
    assert set(found) == patterns("a", "b", "a b", "a|a", "a|b", "a|a b", "a|a|b")
