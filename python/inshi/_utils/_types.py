"""Type aliases that several packages share."""

import os

type FilePath = str | os.PathLike[str]
