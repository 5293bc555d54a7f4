"""The source that travels with an exported model, so that it tokenises as in training without this package."""

import zlib
from importlib.metadata import version
from pathlib import Path

from textcnn.inference.folder import SavedModel

PACKAGE = Path(__file__).parents[1]
TOKENISING = ("errors.py", "settings.py", "text/*.py")
PREDICTING = (
    *TOKENISING,
    "data/__init__.py",
    "data/limits.py",
    "inference/*.py",
    "kernels/*.py",
    "models/*.py",
    "export/__init__.py",
    "export/pyfunc.py",
)


def copy_source(patterns: tuple[str, ...], folder: Path) -> Path:
    """As a package named after its content, so that it shadows neither an installed textcnn nor another model's."""
    paths = sorted(path.relative_to(PACKAGE) for pattern in patterns for path in PACKAGE.glob(pattern))
    sources = {path: (PACKAGE / path).read_bytes() for path in paths}
    package = folder / f"textcnn_{zlib.crc32(b''.join(sources.values())):08x}"
    for path, source in {**sources, Path("__init__.py"): b""}.items():
        (package / path).parent.mkdir(parents=True, exist_ok=True)
        (package / path).write_bytes(source.replace(b"from textcnn.", f"from {package.name}.".encode()))
    return package


def requirements(model: SavedModel, *others: str) -> list[str]:
    """Pinned, since a new dictionary could segment a text differently."""
    name = model.tokenizer.name
    chinese = {"word": ["opencc", "rjieba"], "pinyin": ["opencc", "rjieba", "pypinyin"], "kim": [], "basic_english": []}
    packages = ("numpy", "regex", *chinese.get(name, ["opencc"]), *others)
    return [f"{package}=={version(package).partition('+')[0]}" for package in packages]
