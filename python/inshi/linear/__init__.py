"""Ridge, lasso and elastic net, with scikit-learn's names, arguments and penalty scales."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
