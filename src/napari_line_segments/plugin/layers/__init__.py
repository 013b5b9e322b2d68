"""Results and the napari layers that show them, kept in step both ways."""
