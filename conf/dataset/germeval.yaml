# German tweets, offensive or not. Wiegand, Siegel and Ruppenhofer, 2018. CC BY 4.0.
name: germeval
other_language: true
pattern: '(?P<text>.*)\t(?P<label>\w+)\t\w+'
files:
  - path: languages/de_germeval2018.training.txt
    url: https://raw.githubusercontent.com/uds-lsv/GermEval-2018-Data/9877472d39523effd54cd079b4c61157ed141508/germeval2018.training.txt
    checksum: sha256:0f88c63a344e1ab69c5407aa539d1612cd82a96b51ebd6bd613dc70ff9fef03e
