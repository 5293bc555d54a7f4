"""Importing the large libraries for a command, where a second of start-up counts."""

import gc
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def import_quickly(name: str) -> ModuleType:
    gc.disable()  # An import makes up to a million objects, and next to no garbage.
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
