"""Overrides that only the command line acts on."""

from collections.abc import Iterable, Sequence

from textcnn.config.overrides import key_of

_COMMAND_LINE_ONLY = ("output", "tracking", "tune", "tfidf_baseline", "hydra", "trainer.checkpoint_seconds")
_ALREADY_SO = ("tracking=none", "tfidf_baseline=false", "output=null")


def unused_keys(overrides: Iterable[str], also_unused: Sequence[str]) -> list[str]:
    """Those of the overrides' keys, or of their groups, that would have no effect in Python."""
    unused = (*_COMMAND_LINE_ONLY, *also_unused)
    keys = [key_of(override) for override in overrides if override not in _ALREADY_SO]
    return [key for key in keys if key in unused or key.partition(".")[0] in unused]
