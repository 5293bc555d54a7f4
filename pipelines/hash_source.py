"""Digests of textcnn's source, for the studies to depend on: all of it, and the parts that the baselines use."""

from pathlib import Path

from textcnn.runs.identity import digest

ROOT = Path(__file__).resolve().parents[1]
PARTS = {"textcnn": ["."], "readers": ["data", "runtime/text"], "teacher": ["data", "runtime/text", "teacher"]}

if __name__ == "__main__":
    (output := ROOT / "outputs/source").mkdir(parents=True, exist_ok=True)
    for name, folders in PARTS.items():
        files = [file for folder in folders for file in sorted((ROOT / "src/textcnn" / folder).rglob("*.py"))]
        (output / f"{name}.txt").write_text(digest(files), "ascii")
