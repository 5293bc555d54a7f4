# News titles and descriptions. Zhang, Zhao and LeCun, 2015, from Gulli's corpus. Non-commercial use.
name: ag_news
format: csv
columns: [label, text, text]
classes: {"1": World, "2": Sports, "3": Business, "4": Sci/Tech}
files:
  - path: ag_news/train.csv
    url: https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv/train.csv
    checksum: git:694aa19971315410e000404523796b76349d3c1d
  - path: ag_news/test.csv
    part: test
    url: https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/555590db4219b1243abb1918effd6a7425a2d75f/data/ag_news_csv/test.csv
    checksum: sha256:521465c2428ed7f02f8d6db6ffdd4b5447c1c701962353eb2c40d548c3c85699
