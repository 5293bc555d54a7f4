# Sentences of Japanese hotel reviews, from the JRTE corpus. Hayashibe, 2020. CC BY-NC-SA 4.0.
name: japanese_hotels
other_language: true
pattern: '\w+\t(?P<label>-?\d)\t(?P<text>[^\t]*)\t.*'
classes: {"-1": negative, "0": neutral, "1": positive}
files:
  - path: languages/ja_jrte_pn.tsv
    url: https://raw.githubusercontent.com/megagonlabs/jrte-corpus/fa164496fccfa393cd400cd86b96efeea62d69d2/data/pn.tsv
    checksum: sha256:7c3ab858d2b4e72563718d80bebc5fd75daf59c91993e712be45f2014c664c1f
