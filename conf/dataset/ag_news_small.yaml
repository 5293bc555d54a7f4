# 21,106 of AG's training rows, as cut by Qi et al., 2021: lower-case descriptions alone.
name: ag_news_small
pattern: '(?P<text>.*)\t *(?P<label>\d)'
lowercase: true
classes: {"0": World, "1": Sports, "2": Business, "3": Sci/Tech}
files:
  - path: ag_news_small/train.tsv
    header: true
    url: https://raw.githubusercontent.com/thunlp/StyleAttack/e7cd03b7ea870dca1878f7c2c232d111aee5bbed/data/clean/ag/train.tsv
    checksum: sha256:b7670378b280a8ee5df6299eee95aafda0ef5bf1c03687043c9e79f1aec51186
  - path: ag_news_small/dev.tsv
    header: true
    url: https://raw.githubusercontent.com/thunlp/StyleAttack/e7cd03b7ea870dca1878f7c2c232d111aee5bbed/data/clean/ag/dev.tsv
    checksum: sha256:2d37eda7abf2c817fa7983b7421021b80ca9d662a7d3ff50fe724ce3cf6b4cbd
  - path: ag_news/test.csv
    part: test
    layout: {format: csv, columns: [label, null, text], classes: {"1": World, "2": Sports, "3": Business, "4": Sci/Tech}}
    url: https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv/test.csv
    checksum: sha256:521465c2428ed7f02f8d6db6ffdd4b5447c1c701962353eb2c40d548c3c85699
