"""Scoring predictions against gold: reading and aligning the files, and writing reports."""
