"""From eligibility text to trees of clauses. docs/criteria.md gives the stages in order."""
