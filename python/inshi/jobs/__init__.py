"""Batch jobs on files: fit, predict, recommend, evaluate and compare. Each is one command.

Notices go to the `logging` logger of each module.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
