"""Cross-validation, grid search over settings, and the chart of their results."""
