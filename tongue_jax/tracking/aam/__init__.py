"""The active appearance model of Roussos, Katsamanis and Maragos (2009)."""
