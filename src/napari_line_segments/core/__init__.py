"""Vectors, axis fits and neighbour search, in two and three dimensions."""
