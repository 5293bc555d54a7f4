"""Credentials among a plug-in's arguments stay out of all that is printed, saved or tracked."""

import re
from typing import Any

_NAME = r"(?:\w*_)?(?:(?:api|access|auth|secret|hf)_?(?:key|token)|password|secret)|token"
_ASSIGNMENT = re.compile(rf"""\b({_NAME})([=:] *)('[^']*'|"[^"]*"|[^,}}]*)""", re.IGNORECASE)


def without_secrets(values: Any) -> Any:
    if isinstance(values, list):
        return [without_secrets(value) for value in values]
    if not isinstance(values, dict):
        return values
    return {key: without_secrets(value) for key, value in values.items() if not re.fullmatch(_NAME, str(key).lower())}


def mask_secrets(override: str) -> str:
    return _ASSIGNMENT.sub(r"\1\2***", override)
