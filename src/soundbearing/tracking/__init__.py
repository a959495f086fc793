"""From direction maps to peaks, tracks and sources."""
