# Reviews from a takeaway platform, packaged by SophonPlus.
name: waimai
chinese: true
format: csv
columns: [label, text]
classes: {"0": negative, "1": positive}
files:
  - path: waimai/waimai_10k.csv
    header: true
    url: https://raw.githubusercontent.com/SophonPlus/ChineseNlpCorpus/a0b781d72158bde242c0626c9e354d2b328865ff/datasets/waimai_10k/waimai_10k.csv
    checksum: sha256:b8b5c11c00b51578d35937fca56e03a126b45381f1ea4b22893237cb377a26fe
