"""Arrays of indices, such as the codes of ids."""

import numpy as np
from numpy.typing import NDArray

type IndexArray = NDArray[np.int32]

#: The index of a missing or unknown value. In NumPy it selects the last element of a table.
NO_INDEX = -1
