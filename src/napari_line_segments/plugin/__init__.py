"""The napari plugin. Imports run one way: qt, layers, search, the modules here, widgets."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so a reader or sample opens fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
