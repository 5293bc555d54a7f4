"""From raw text to token ids: tokenizers, vocabularies and thesauri."""
