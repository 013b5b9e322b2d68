"""What the Detect button does: from a layer to its foreground, and on to new layers."""
