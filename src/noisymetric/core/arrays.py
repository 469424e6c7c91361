"""Moving between NumPy and the array library that the user's features live in.

Work that touches every row runs in the features' own library and device. Small results (d × d
matrices, one number per pair) come back to the host as NumPy arrays.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

_GROUP = 16


def namespace(x: Array) -> Any:
    """The array API namespace of ``x``."""
    return np if isinstance(x, np.ndarray) else compat.array_namespace(x)


def is_dask(x: object) -> bool:
    """Whether ``x`` is a Dask array. Does not import Dask."""
    return bool(compat.is_dask_array(x))


def is_dask_frame(x: object) -> bool:
    """Whether ``x`` is a Dask DataFrame or Series."""
    return type(x).__module__.startswith(("dask.dataframe", "dask_expr"))


def is_foreign(x: object) -> bool:
    """Whether ``x`` is an array of a library other than NumPy."""
    return not isinstance(x, np.ndarray | np.generic) and bool(compat.is_array_api_obj(x))


def check_shape(X: Array) -> None:
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {tuple(X.shape)}.")
    if is_dask(X) and np.isnan(X.shape).any():
        raise ValueError("X has chunks of unknown size. Call X.compute_chunk_sizes() first.")


def has_float64(device: object) -> bool:
    """Apple's GPUs have none, and the learners need it."""
    return not str(device).startswith("mps")


@contextmanager
def full_precision() -> Iterator[None]:
    """Leave a caller's ``torch.autocast``, in which matrix products keep only three digits."""
    with ExitStack() as left:
        if torch := sys.modules.get("torch"):
            for kind in ("cpu", "cuda"):
                left.enter_context(torch.autocast(kind, enabled=False))
        yield


def to_numpy(x: Array) -> NDArray[Any]:
    """``x`` on the host, without a copy where it is there already."""
    if compat.is_torch_array(x):
        x = x.detach().cpu()
        x = x.float() if str(x.dtype) == "torch.bfloat16" else x
    elif compat.is_cupy_array(x):
        x = x.get()
    return np.asarray(x)


def to_float64(x: Array) -> Floats:
    """``x`` on the host in double precision."""
    return to_numpy(x).astype(np.float64, copy=False)


def working_dtype(x: Array) -> Any:
    """float32 for single or half precision input, float64 for everything else."""
    xp = namespace(x)
    narrow = xp.isdtype(x.dtype, "real floating") and xp.finfo(x.dtype).bits <= 32
    return xp.float32 if narrow else xp.float64


def as_floating(x: Array) -> Array:
    """``x`` in its working precision."""
    return namespace(x).astype(x, working_dtype(x), copy=False)


def like(values: Any, reference: Array) -> Array:
    """Host ``values`` on the device of ``reference``; floats take its working precision."""
    values = np.asarray(values)
    dtype = working_dtype(reference) if values.dtype.kind == "f" else None
    if isinstance(reference, np.ndarray):
        return np.asarray(values, dtype=dtype)
    # PyTorch takes neither negative strides nor read-only memory.
    values = np.require(values, requirements=["C", "W"])
    return namespace(reference).asarray(values, dtype=dtype, device=compat.device(reference))


def beside(values: NDArray[Any], reference: Array) -> Array:
    """Host ``values`` in their own precision, on the device of ``reference`` if there is one."""
    if not is_foreign(reference):
        return values
    return namespace(reference).asarray(values, device=compat.device(reference))


def take_rows(x: Array, index: Ints) -> Array:
    """A copy of the rows of ``x`` at the host positions ``index``."""
    if isinstance(x, np.ndarray):
        # np.take would first copy the whole of an array that is not in row order.
        return np.take(x, index, axis=0) if x.flags.c_contiguous else x[index]
    return namespace(x).take(x, like(index.astype(np.int64, copy=False), x), axis=0)


def squared_norms(x: Array) -> Array:
    """The squared length of each row."""
    if isinstance(x, np.ndarray):
        return np.einsum("...i,...i->...", x, x)
    return namespace(x).sum(x * x, axis=-1)


def exp_floored(x: Array, floor: float = -60.0, ceiling: float = np.inf) -> Array:
    """``exp(clip(x, floor, ceiling))``, reusing the memory of ``x`` where its library can.

    The floor keeps float32 results out of the denormal range, where matrix products crawl.
    """
    if isinstance(x, np.ndarray):
        return np.exp(x.clip(floor, ceiling, out=x), out=x)
    xp = namespace(x)
    return xp.exp(xp.clip(x, floor, ceiling))


def smallest(x: Array, k: int) -> tuple[Floats, Ints]:
    """The ``k`` smallest values in each row, ascending, and their columns, on the host."""
    if compat.is_torch_array(x):
        values, columns = x.topk(k, dim=1, largest=False)
        return to_numpy(values), to_numpy(columns)
    host = to_numpy(x)
    if host.shape[1] >= 8 * _GROUP * k:
        return _smallest_by_groups(host, k)
    if k <= 8 and host.shape[1] > 8 * k:
        return _smallest_by_scans(host.copy(), k)
    if host.dtype == np.float32:
        return _smallest_by_keys(host, k)
    columns = np.argpartition(host, k - 1, axis=1)[:, :k]
    values = np.take_along_axis(host, columns, axis=1)
    order = np.lexsort((columns, values), axis=1)
    return np.take_along_axis(values, order, axis=1), np.take_along_axis(columns, order, axis=1)


def _smallest_by_keys(x: Floats, k: int) -> tuple[Floats, Ints]:
    """Integers that order as the values do, and end in the column, need no slow indirect sort."""
    bits = (x + np.float32(0)).view(np.int32)
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(x.shape[1])
    keys.partition(k - 1, axis=1)
    columns = np.sort(keys[:, :k], axis=1) & 0xFFFFFFFF
    return np.take_along_axis(x, columns, axis=1), columns


def _smallest_by_scans(x: Floats, k: int) -> tuple[Floats, Ints]:
    """A few vectorised scans for the minimum beat a partition."""
    rows = np.arange(len(x))
    values, columns = np.empty((len(x), k), x.dtype), np.empty((len(x), k), np.intp)
    for rank in range(k):
        columns[:, rank] = found = x.argmin(axis=1)
        values[:, rank] = x[rows, found]
        x[rows, found] = np.inf
    return values, columns


def _smallest_by_groups(x: Floats, k: int) -> tuple[Floats, Ints]:
    """The k smallest of a long row lie in the k groups of columns with the smallest minima."""
    n, width = x.shape[0], x.shape[1] // _GROUP
    _, groups = smallest(x[:, : _GROUP * width].reshape(n, _GROUP, width).min(axis=1), k)
    members = (groups[:, :, None] + width * np.arange(_GROUP)).reshape(n, -1)
    candidates = np.hstack([members, np.tile(np.arange(_GROUP * width, x.shape[1]), (n, 1))])
    values, chosen = smallest(np.take_along_axis(x, candidates, axis=1), k)
    return values, np.take_along_axis(candidates, chosen, axis=1)
