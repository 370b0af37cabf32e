"""From the next word's chances to the few words worth offering at a key press."""
