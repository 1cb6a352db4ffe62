"""What runs on a Dask worker.

Data travels as pickles that Dask does not look into. Its own serialisation may hand back
read-only arrays, for which every kernel would compile again.
"""

import hashlib
import pickle
import threading
import traceback
from concurrent.futures import CancelledError
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import get_worker

import core
from core.learners.linear.blas import use_one_blas_thread
from core.tasks import check_wanted

_unpacking = threading.Lock()


@cache
def release() -> str:
    """All the software that a model's bytes depend on."""
    sources = b"".join(map(Path.read_bytes, sorted(Path(core.__file__).parent.rglob("*.py"))))
    versions = [f"{name} {version(name)}" for name in ("treeserve", "numpy", "scipy", "numba")]
    return ", ".join([*versions, f"source {hashlib.sha256(sources).hexdigest()[:12]}"])


class Parcel:
    """Bytes that each worker fetches once: a pickle, or a large array that one refers to."""

    def __init__(self, data: bytes | bytearray) -> None:
        self._data = bytearray(data)
        self._content: Any = None

    def __reduce__(self) -> tuple[type, tuple[bytearray]]:
        return Parcel, (self._data,)

    def unpack(self, arrays: "tuple[Parcel, ...]") -> Any:
        with _unpacking:
            if self._content is None:
                self._content = pickle.loads(self._data, buffers=[each._data for each in arrays])
        return self._content


def run(expected: str, item: bytes, work: Parcel, *arrays: Parcel) -> bytes:
    """The pickled result or error. Whatever this raises is the cluster's fault, not the job's."""
    if release() != expected:
        raise RuntimeError(f"a Dask worker runs {release()}, but the job needs {expected}")
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled() -> None:
        if task.state == "cancelled":
            raise CancelledError

    use_one_blas_thread()
    function, shared = work.unpack(arrays)
    token = check_wanted.set(stop_if_cancelled)
    try:
        return pickle.dumps(function(shared, pickle.loads(item)), protocol=5)
    except Exception as error:
        error.add_note(traceback.format_exc())
        return pickle.dumps(error)
    finally:
        check_wanted.reset(token)
