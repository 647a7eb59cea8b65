"""All that differs between kinds of release, so that every kind runs through the same stages."""
