"""How true each kind of clause is, for every patient of a cohort at once."""
