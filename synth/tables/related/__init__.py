"""Related tables as they are: their keys, their families, and what folds into one table."""
