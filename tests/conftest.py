import os
from pathlib import Path

# The reference's matrices are small, and idle BLAS threads would spin against the kernels' own.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("problems")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--checked-build", action="store_true", help="insist on the sanitized kernels")


def pytest_sessionstart(session):
    from mmlr_fast._kernels import load_kernels

    library = Path(load_kernels().__file__)
    if session.config.getoption("--checked-build") and b"__asan_init" not in library.read_bytes():
        raise pytest.UsageError(f"{library} was built without the sanitizers")


@pytest.fixture(params=["plain", "avx2", "avx512"])
def variant(request, monkeypatch):
    """Run a test once with each instruction set that the CPU has."""
    from mmlr_fast._kernels import SUPPORTED_VARIANTS

    if request.param not in SUPPORTED_VARIANTS:
        pytest.skip(f"this CPU has no {request.param}")
    monkeypatch.setenv("MMLR_FAST_KERNELS", request.param)
    return request.param


@pytest.fixture
def child_environment():
    """The variables with which another Python imports the very package under test."""
    import mmlr_fast

    return {**os.environ, "PYTHONPATH": str(Path(mmlr_fast.__file__).parents[1])}
