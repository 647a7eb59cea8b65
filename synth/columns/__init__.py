"""Arrow types, roles, and a column's values as plain numbers."""
