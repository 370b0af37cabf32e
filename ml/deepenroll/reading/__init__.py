"""From eligibility text to trees of clauses. Text passes through the modules in this order.

Text to items:                  splitting, headings, abbreviations
An item to tokens:              lexing, grouping, grammar/, tags
A sentence:                     parsing, other_subjects, tidying, means, descriptions, exceptions
Its parts:                      expressions, lead_ins, accompanying, asides, elaborations, runs
A list and its members:         lists, members, unlisted, heads, sharing, reach, borrowing, joining
A member to a clause:           phrases, leaves, findings, values, modifiers
A second look at the sentence:  caution
Against the rest of the trial:  studied, denials, inversions, registry_limits
"""
