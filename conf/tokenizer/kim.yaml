name: kim
lowercase: null # As Kim did: yes, but for a dataset marked `cased` (TREC).
