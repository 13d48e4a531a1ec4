"""From a frame's columns to the sparse rows that a factorization machine reads."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
