"""Give the tests caches of their own, which their workers and subprocesses inherit."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings

# At import, since JAX reads its settings when the first test module imports it.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _cache = Path(tempfile.mkdtemp(prefix="evotourney-tests-"))
    atexit.register(shutil.rmtree, _cache, ignore_errors=True)
    os.environ.update(
        XDG_CACHE_HOME=str(_cache),
        MPLCONFIGDIR=str(_cache / "matplotlib"),
        JAX_COMPILATION_CACHE_DIR=str(_cache / "jax"),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.05",
        TF_CPP_MIN_LOG_LEVEL="3",
    )

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
