"""Free text with awkward characters."""

import numpy as np

from inshi import _core

_WORDS = ["Milk", "MILK", "tea", "NA", "None", "007", "7", "É", "é", "İ", "ß", "茶", "🙂", "x"]


def make_texts(count, seed):
    """The texts include empty ones, missing-value tokens, and some with only separators."""
    random = np.random.default_rng(seed)
    pieces = [*_WORDS * 4, *_core.WORD_SEPARATORS, *" " * 20]
    return ["".join(random.choice(pieces, random.geometric(0.2) - 1)) for _ in range(count)]
