name: basic_english
lowercase: true
