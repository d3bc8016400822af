"""Metrics and matching, on arrays and on files."""
