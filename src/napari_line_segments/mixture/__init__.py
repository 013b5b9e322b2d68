"""The mixture of segments and clutter: its density, updates and moves."""
