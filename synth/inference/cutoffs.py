"""The cut-offs that several guesses share, so that they agree with each other."""

MAX_CATEGORY_VALUES = 20
"""So few distinct values are a category's, and two rows share one by coincidence."""
MIN_PEOPLE = 50
"""With no other sign to go by, a column needs this many values to stand for people."""
MIN_JUDGED_ROWS = 20
"""Fewer rows are too few to show that a column is a key, or that one person has several."""
MIN_UNNAMED_VALUES = 5
"""Fewer values can pass a check digit, or be in a list of names, by luck."""
MIN_REPEATED_SHARE = 0.02
"""A column's values repeat if this share of its rows have one that came before."""
MAX_TIMES_THE_MEAN = 10
"""A person with more rows than this many average people is out of the ordinary."""
MIN_ID_DIGITS = 7
"""Whole numbers this long leave room for far more ids than a table has."""
