"""What fitting decided for a table or a database: formats, constraints and encoders together."""
