"""The source that travels with an exported model, so that it tokenises as in training without this package."""

import shutil
import zlib
from importlib.metadata import version
from pathlib import Path

from textcnn.runtime.model import SavedModel

PACKAGE = Path(__file__).parents[1]
_TOKENIZER_PACKAGES = {
    "word": ("opencc", "rjieba"),
    "pinyin": ("opencc", "rjieba", "pypinyin"),
    "char": ("opencc",),
    "alphabet": ("opencc",),
}


def copy_source(folder: Path) -> Path:
    """As a package named after its content, so that it shadows neither an installed textcnn nor another model's."""
    parts = ("runtime", "models")
    sources = sorted(path for part in parts for path in (PACKAGE / part).rglob("*.py"))
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in sources))
    package = folder / f"textcnn_{checksum:08x}"
    for part in parts:
        shutil.copytree(PACKAGE / part, package / part, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    return package


def requirements(model: SavedModel, *others: str) -> list[str]:
    """Pinned, since a new dictionary could segment a text differently."""
    for_tokenizer = _TOKENIZER_PACKAGES.get(model.tokenizer.name, ())
    packages = ("numpy", "regex", *for_tokenizer, *others)
    return [f"{package}=={version(package).partition('+')[0]}" for package in packages]
