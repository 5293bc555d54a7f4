"""`python spacy_vectors.py FILE`: the word vectors of spaCy's `en_core_web_lg`, in word2vec's binary format.

It needs only spaCy and that model, so it can run in an environment of its own.
"""

import hashlib
import sys
from pathlib import Path

import spacy

MODEL, VERSION = "en_core_web_lg", "3.8.0"
SHA256 = "07c164d6aa5acde68cfeba0ef4af589bb9affda12b0e5be27358536c179ff55c"


def main(output: str) -> None:
    vocab = spacy.load(MODEL, exclude=spacy.info(MODEL)["components"]).vocab
    rows: dict[str, int] = {}
    first_rows: dict[str, int] = {}  # of the first spelling, which textcnn's reader gives to a word in any case
    for key, row in vocab.vectors.key2row.items():  # commonest first
        word = vocab.strings[key]
        if word.split() == [word] and first_rows.get(word.lower()) != row:
            rows[word] = row
            first_rows.setdefault(word.lower(), row)
    vectors = vocab.vectors.data.astype("<f4", copy=False)

    path = Path(output)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(f"{len(rows)} {vectors.shape[1]}\n".encode())
        file.writelines(word.encode() + b" " + vectors[row].tobytes() + b"\n" for word, row in rows.items())
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if checksum != SHA256:
        sys.exit(f"{path} has the SHA-256 {checksum}, and not the study's. Is {MODEL} of version {VERSION}?")


if __name__ == "__main__":
    main(*sys.argv[1:])
