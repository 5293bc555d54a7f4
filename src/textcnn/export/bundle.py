"""The source that travels with an exported model, so that it tokenises as in training without this package."""

import shutil
from importlib.metadata import version
from pathlib import Path

from textcnn.inference.folder import SavedModel

PACKAGE = Path(__file__).parents[1]
TOKENISING = ("__init__.py", "errors.py", "settings.py", "text/*.py")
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
    for path in (path for pattern in patterns for path in PACKAGE.glob(pattern)):
        target = folder / "textcnn" / path.relative_to(PACKAGE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    return folder / "textcnn"


def requirements(model: SavedModel, *others: str) -> list[str]:
    """Pinned, since a new dictionary could segment a text differently."""
    name = model.tokenizer.name
    chinese = {"word": ["opencc", "rjieba"], "pinyin": ["opencc", "rjieba", "pypinyin"], "kim": [], "basic_english": []}
    packages = ("numpy", "regex", *chinese.get(name, ["opencc"]), *others)
    return [f"{package}=={version(package).partition('+')[0]}" for package in packages]
