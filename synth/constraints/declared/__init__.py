"""What a SQL schema declares about a table's rows: how it is checked, and how it is kept."""
