name: auto # word for TextCNN, alphabet for Zhang's networks, char for the Chinese one.
lowercase: null # Yes, except that Kim's cleaner keeps the case of a dataset marked `cased`.
language: null # By default the training texts decide: en, zh, ja, tr or other. docs/text.md says what follows from it.
length: null # Tokens kept. By default, `model.length`.
reverse: null # Read backwards, and so keep a long text's end. The char-CNNs do.
max_characters: null # Cuts the source text, so that characters and pinyin can be given the same text.
spell_unknown: null # Read a Chinese word that the model does not know as its characters. Yes with `model.ngrams`.
correct_typos: null # Read an unknown word as a known one that is a letter away. Yes with `model.ngrams`.
subwords: null # Cut every word into the subwords of the vectors' encoder. Yes with vectors=any_language.
alphabet: paper # For tokenizer=alphabet. Or data: every character of the training rows.
