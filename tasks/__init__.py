"""One Prefect task a stage. Only this package imports Great Expectations and MLflow."""
