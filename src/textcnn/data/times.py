"""Putting a column of times in order."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from textcnn.runtime.errors import UserError, require


def rank_times(times: Sequence[str], where: Callable[[int], str] = "Time {}".format) -> np.ndarray:
    """Each time's place in order. They are all numbers, or all dates written in one way.

    `where` says, for an error, where the time at an index came from.
    """
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    column = pd.Series(times).str.replace(r"(\d{4})年(\d+)月(\d+)日", r"\1-\2-\3", regex=True)
    day_first = [False] if column[0][:4].isdigit() else [False, True]
    with warnings.catch_warnings(action="ignore"):  # Of the day coming first, which is tried on purpose.
        formats = {"ISO8601", *(guess_datetime_format(column[0], first) for first in day_first)}
    readings = [
        pd.to_datetime(column, format=format, errors="coerce", utc=True) for format in sorted(filter(None, formats))
    ]
    if (numbers := pd.to_numeric(column, errors="coerce")).notna().all():
        readings = [numbers]
    whole = [reading.rank(method="dense").to_numpy(np.int64) for reading in readings if reading.notna().all()]
    if not whole:
        unread = min((reading.isna() for reading in [*readings, numbers]), key=sum)
        first = int(unread.argmax())
        raise UserError(
            f"{where(first)}: cannot read the time {times[first]!r}. Write all in one way, as in 2024-03-31 14:05."
        )
    require(
        all(np.array_equal(whole[0], other) for other in whole),
        f"{where(0)}: in dates such as {column[0]!r}, the day or the month may come first. Write them as 2024-03-31.",
    )
    return whole[0]
