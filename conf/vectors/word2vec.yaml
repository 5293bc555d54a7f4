# Google News, 3.6 GB: the table of Kim's paper. This is a third party's upload.
defaults:
  - file
  - _self_

name: word2vec
repo: NathaNn1111/word2vec-google-news-negative-300-bin
revision: main
file: GoogleNews-vectors-negative300.bin
