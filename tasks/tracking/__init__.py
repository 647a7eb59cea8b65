"""MLflow: a record of each run, and a registry of its models."""
