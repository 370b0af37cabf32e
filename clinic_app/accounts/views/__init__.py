"""The pages for signing in, for your own account, and for managing users."""
