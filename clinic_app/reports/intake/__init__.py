"""From uploaded files to analysed studies on the worklist."""
