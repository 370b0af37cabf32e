"""The product's settings, with a data folder that is thrown away."""

INSTALLED_APPS = []
