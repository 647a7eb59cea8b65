"""All that reads related real rows to decide something."""
