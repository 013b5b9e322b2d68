"""Figures that describe segments."""
