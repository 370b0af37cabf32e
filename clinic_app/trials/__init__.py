"""Trials, and who may join them."""
