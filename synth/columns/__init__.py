"""A column's role, its values as plain numbers, and the people who hold them."""
