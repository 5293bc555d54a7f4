name: auto # word for TextCNN, alphabet for Zhang's networks, char for the Chinese one.
lowercase: null # Yes, except that Kim's cleaner keeps the case of a dataset marked `cased`.
language: null # ja keeps kanji as they are, and tr lowercases I as ı. By default the training texts decide.
length: null # Tokens kept. By default, `model.length`.
reverse: null # Read backwards, and so keep a long text's end. The char-CNNs do.
max_characters: null # Cuts the source text, so that characters and pinyin can be given the same text.
spell_unknown: null # Read a Chinese word that the model does not know as its characters. Yes with `model.ngrams`.
alphabet: paper # For tokenizer=alphabet. Or data: every character of the training rows.
