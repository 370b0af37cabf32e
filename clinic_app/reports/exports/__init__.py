"""A signed report, in the formats that other systems and people take."""
