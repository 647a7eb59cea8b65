"""Great Expectations on the source and on the written rows."""
