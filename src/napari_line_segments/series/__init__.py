"""A film: the segments of each frame, and their tracks through time."""
