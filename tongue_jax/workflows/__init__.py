"""The only code that joins files to numerics."""
