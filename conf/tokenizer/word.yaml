name: word
lowercase: true
