"""File formats: detecting, reading and writing records, corpora and saved models."""
