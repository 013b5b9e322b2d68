"""The four widgets and their parts."""
