"""Real-time punctuation and translation of a speech recogniser's live output."""
