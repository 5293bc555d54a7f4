"""Learning from unlabelled texts: a sentence encoder, fitted to the labelled rows, labels them for the network."""
