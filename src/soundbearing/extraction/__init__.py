"""One audio signal per source, steered at it."""
