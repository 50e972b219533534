"""The learned likelihood: a small network reads each frame, and the shape prior makes a tongue of it."""
