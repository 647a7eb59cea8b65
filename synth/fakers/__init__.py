"""Made-up values for keys and for text that is too rare to keep."""
