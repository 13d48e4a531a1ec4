"""Training and serving on a Dask cluster. It needs the `dask` extra."""

try:
    import dask.array
    import dask.dataframe  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"inshi.dask needs Dask, which the dask extra installs: pip install '.[dask]' ({error})"
    ) from error

from inshi.dask._files import build_sparse_partitions, build_table_partitions
from inshi.dask._fit import check_supported, fit, fit_partitions
from inshi.dask._partitions import Partitions
from inshi.dask._rows import DistributedRows
from inshi.dask._serving import predict, recommend
from inshi.dask._session import ClusterSession

# `fit`, `predict` and `recommend` are for users. The rest is for `inshi.jobs`.
__all__ = [
    "ClusterSession",
    "DistributedRows",
    "Partitions",
    "build_sparse_partitions",
    "build_table_partitions",
    "check_supported",
    "fit",
    "fit_partitions",
    "predict",
    "recommend",
]
