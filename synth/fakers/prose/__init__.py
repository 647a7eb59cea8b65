"""Free text, put together from the runs of words that many writers share."""
