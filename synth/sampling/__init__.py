"""From a request for rows, with its conditions, to blocks of exactly those rows."""
