"""BLAS on one thread: how it divides a sum among threads would change a model's last digits."""

from functools import cache

from threadpoolctl import threadpool_limits


@cache
def use_one_blas_thread() -> None:
    """For good, since the setting is the whole process's and fits overlap."""
    import scipy.linalg  # noqa: F401  # it brings its own BLAS, which must be loaded to be limited

    threadpool_limits(1, "blas")
