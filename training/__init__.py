"""Generated pictures, and the network that learns from them. `python -m training` trains it."""
