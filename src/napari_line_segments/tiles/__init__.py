"""An image too large for memory: cut into tiles, fitted tile by tile, and stitched."""
