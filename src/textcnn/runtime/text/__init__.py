"""From raw text to token ids: tokenizers and vocabularies."""
