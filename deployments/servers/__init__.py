"""The Prefect and MLflow servers and the workers that a command finds or starts."""
