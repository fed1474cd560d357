"""Grading a class: discover the submissions, run each in a sandbox, and report the scores."""
