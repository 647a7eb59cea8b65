"""Arrow types, and dates, times and amounts as people write them."""
