"""What every stage runs on: folders, references, retries, progress and the run's page."""
