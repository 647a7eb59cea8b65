"""Learn a column of free text. Only what enough writers share is stored."""
