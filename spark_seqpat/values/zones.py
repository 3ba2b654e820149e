"""Between true instants and the clocks of a time zone, as microseconds since 1970."""

import numpy as np

from spark_seqpat.model.ragged import Ints


def to_local(instants: Ints, zone: str) -> Ints:
    """Return what the zone's clocks showed, as if that were UTC."""
    if zone == "UTC":
        return instants
    # pandas brings its own zone rules, which a slim executor image may lack, and is slow to import.
    import pandas as pd

    index = pd.DatetimeIndex(instants.view("datetime64[us]"), tz="UTC")
    local: Ints = index.tz_convert(zone).tz_localize(None).asi8
    return local


def from_local(local: Ints, zone: str) -> Ints:
    """The inverse of `to_local`. A time that the clocks showed twice is taken as the first."""
    if zone == "UTC":
        return local
    import pandas as pd

    index = pd.DatetimeIndex(local.view("datetime64[us]"))
    first = np.ones(len(local), np.bool_)
    instants: Ints = index.tz_localize(zone, ambiguous=first, nonexistent=pd.Timedelta("1h")).asi8
    return instants
