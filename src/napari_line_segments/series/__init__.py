"""Inputs in many pieces: frames in time and their tracks, and tiles in space."""
