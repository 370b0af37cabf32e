"""Clinical language: sentences, negation, terminology and units."""
