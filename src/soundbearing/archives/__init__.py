"""Locating many recordings, in parallel, and resuming after an interruption."""
