# Hotel reviews from Ctrip. Tan Songbo's ChnSentiCorp, merged by SophonPlus.
name: hotel
chinese: true
format: csv
columns: [label, text]
classes: {"0": negative, "1": positive}
files:
  - path: hotel/ChnSentiCorp_htl_all.csv
    header: true
    url: https://raw.githubusercontent.com/SophonPlus/ChineseNlpCorpus/a0b781d72158bde242c0626c9e354d2b328865ff/datasets/ChnSentiCorp_htl_all/ChnSentiCorp_htl_all.csv
    checksum: sha256:1d414b9c65caf3a836abdb4efded621968502ad3338e1a9d885ae131c86083f0
