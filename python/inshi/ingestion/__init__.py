"""Reads data files into the examples, events and ids that a model takes.

Notices, such as the number of skipped rows, go to the `logging` logger of each module.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
