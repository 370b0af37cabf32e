"""The grammar of quantities: rules that turn runs of tokens into counts, ranges and time windows."""
