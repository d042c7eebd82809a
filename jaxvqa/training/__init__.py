"""The training loop, its devices and its workdir. It knows no model."""
