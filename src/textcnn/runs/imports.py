"""Importing the large libraries for a command, where a second of start-up counts."""

import gc
from functools import cache
from importlib import import_module
from types import ModuleType
from unittest.mock import patch

from lightning_utilities.core.imports import RequirementCache

_is_met = RequirementCache.__bool__


@cache
def import_quickly(name: str) -> ModuleType:
    gc.disable()  # An import makes up to a million objects, and next to no garbage.
    try:
        with patch.object(RequirementCache, "__bool__", _is_met_without_transformers):
            return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def _is_met_without_transformers(requirement: RequirementCache) -> bool:
    """Lightning imports torchmetrics, which would import transformers for the sake of BERTScore."""
    return not (requirement.requirement or "").startswith("transformers") and _is_met(requirement)
