"""Small weights that the configs of this project produce."""
