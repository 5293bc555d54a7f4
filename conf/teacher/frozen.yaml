# What labels the texts of dataset.unlabelled: a sentence encoder as it is, under logistic regression.
name: frozen
repo: null # An encoder on the hub. Null: e5-small-v2 for English, and a multilingual MiniLM for other languages.
revision: main # A branch, tag or commit of `repo`.
path: null # Or an encoder's folder.
prefix: "" # What your encoder expects before each text, such as "query: ".
max_tokens: 128 # The teacher reads this much of a text.
cache: null # A folder that keeps the texts' vectors for later runs.
