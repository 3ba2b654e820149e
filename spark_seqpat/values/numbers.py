"""Numbers in a time column, whether it holds them as integers, floats, decimals or text."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.model.ragged import Ints, Mask
from spark_seqpat.values.dates import Shapes

_POWERS_OF_TEN = 10 ** np.arange(19)
_INT64 = np.iinfo(np.int64)


class Numbers(NamedTuple):
    floats: NDArray[np.float64]  # NaN where the cell is no number
    is_whole: Mask
    whole: Ints  # the exact value, where it is whole
    widths: Ints  # its digits as written, leading zeros included; 0 unless whole and not negative

    @classmethod
    def of_integers(cls, whole: Ints) -> Numbers:
        whole = whole.astype(np.int64)
        return cls(whole.astype(np.float64), np.ones(len(whole), np.bool_), whole, _widths(whole))

    @classmethod
    def of_floats(cls, floats: NDArray[np.float64]) -> Numbers:
        floats = np.where(np.isfinite(floats), floats, np.nan)
        is_whole = (floats == np.floor(floats)) & (np.abs(floats) < 2.0**63)
        whole = np.where(is_whole, floats, 0).astype(np.int64)
        return cls(floats, is_whole, whole, _widths(whole) * is_whole)

    @classmethod
    def of_texts(cls, texts: pa.Array, shapes: Shapes) -> Numbers:
        is_number = shapes.matching(r"^[+-]?(0+\.?0*|\.0+)(E[+-]?0+)?$")
        texts = pc.utf8_ltrim(texts.filter(is_number), "+")
        floats = np.full(len(is_number), np.nan)
        floats[is_number] = texts.cast(pa.float64()).to_numpy()
        numbers = cls.of_floats(floats)

        # A float cannot hold every integer, nor say how many digits it was written with.
        is_plain = pc.match_substring_regex(texts, r"^-?\d{1,19}$")
        exact = texts.filter(is_plain).cast(pa.decimal128(19))
        fits = pc.and_(pc.greater_equal(exact, _INT64.min), pc.less_equal(exact, _INT64.max))
        places = pa.array(np.flatnonzero(is_number)).filter(is_plain).filter(fits).to_numpy()
        whole = exact.filter(fits).cast(pa.int64()).to_numpy()
        written = pc.binary_length(texts.filter(is_plain).filter(fits)).to_numpy()
        numbers.whole[places], numbers.is_whole[places] = whole, True
        numbers.widths[places] = written * (whole >= 0)
        return numbers


def _widths(whole: Ints) -> Ints:
    return np.searchsorted(_POWERS_OF_TEN, np.maximum(whole, 1), side="right") * (whole >= 0)
