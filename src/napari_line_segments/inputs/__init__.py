"""Masks and point sets, brought to the form in which the methods take them."""
