"""What a sentence claims, what is known of a study, and the check that a suggestion invents nothing."""
