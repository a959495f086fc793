"""Reading audio and turning it into spectra."""
