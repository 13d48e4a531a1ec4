"""Plots of paths, curves, calibration, comparisons and explanations.

They need matplotlib, which the ``plot`` extra installs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
