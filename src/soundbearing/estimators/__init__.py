"""Estimators turn spectra into direction maps."""
