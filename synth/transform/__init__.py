"""What fitting decided, as frozen values that encode, decode and make up values."""
