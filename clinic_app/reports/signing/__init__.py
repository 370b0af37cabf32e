"""What stands between a saved draft and its signature."""
