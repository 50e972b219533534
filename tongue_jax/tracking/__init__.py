"""Evidence from ultrasound frames, and the contours that it implies."""
