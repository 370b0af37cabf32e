"""One patient's facts, trials and studies on a single page."""
