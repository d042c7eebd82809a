"""What the models share: parameters, layers and hub weights."""
