"""What a row is given: the rows before it, its ancestors, and the rows that it looks up."""
