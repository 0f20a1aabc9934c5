"""Diverse and distinct image tagging. Names load on first use, since TensorFlow takes seconds to import."""

import lazy_loader

__version__ = "3.0.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
