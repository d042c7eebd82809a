"""What each operator computes; `table.py` lists them all."""
