# Korean news comments: hateful, offensive or neither. Moon, Cho and Lee, 2020. CC BY-SA 4.0.
name: korean_hate
other_language: true
format: tsv
columns: [text, null, null, label]
files:
  - path: languages/ko_hate_train.tsv
    header: true
    url: https://raw.githubusercontent.com/kocohub/korean-hate-speech/f8d05dce2b22007bb149e5139c0060c68ad8f94b/labeled/train.tsv
    checksum: sha256:ebebacdcd023af2c4acc8c0a37695fb6433ac04fc009feff8f222724e303a5a9
