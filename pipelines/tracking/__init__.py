"""MLflow: its runs, the model's versions, and the `champion` alias."""
