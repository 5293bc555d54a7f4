# Turkish store reviews, from Kaggle. The source names no labeller and no licence.
name: turkish_stores
other_language: true
encoding: utf-16
format: csv
columns: [text, label]
files:
  - path: languages/tr_magaza_yorumlari.csv
    header: true
    url: https://raw.githubusercontent.com/talhaucarr/data-mining-project/71b707f3c3af0051894dd671e0a0f61bbb49a760/magaza_yorumlari_duygu_analizi.csv
    checksum: sha256:d37cb5ba08535e08c5c91a7c953e71e58d841fcb8a884f0b484299a595aa0037
