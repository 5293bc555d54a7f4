"""When a model answers, and when it abstains."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """What `textcnn calibrate` chose. A text is answered if it has a known token and reaches both thresholds."""

    precision: float  # the target that it was chosen for
    min_probability: float
    min_scope: float  # of `in_scope`
