"""Scoring methods and models against a dataset's labels."""
