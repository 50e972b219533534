"""Tongues and ultrasound with known truth."""
