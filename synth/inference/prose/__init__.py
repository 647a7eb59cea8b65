"""Which columns are free text, and which parts of a text are values: slots, not words."""
