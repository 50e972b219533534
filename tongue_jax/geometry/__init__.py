"""Contours, the probe's fan, the vocal-tract grid and registration."""
