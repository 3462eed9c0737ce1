"""JAX settings that hold for a whole process. A library may not change them; the command may."""

import os
import stat
import sys
from pathlib import Path

_MOST_CPU_DEVICES = 8


def prepare(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    if "jax" not in sys.modules:  # JAX reads these once, as it is imported
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        if "device_count" not in os.environ.get("XLA_FLAGS", ""):
            os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(min(cores(), _MOST_CPU_DEVICES)))
        if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (cache := _private_cache()):
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache)
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if (coordinator, processes, process_id) != (None, None, None):
        from evo.cli.cluster import join

        join(coordinator, processes, process_id)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _private_cache() -> Path | None:
    """A folder for compiled code. Whoever can write to it can run code, so it must be private."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evotourney"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.stat()
    except (OSError, RuntimeError):
        return None
    shared = os.name == "posix" and (
        found.st_uid != os.getuid() or stat.S_IMODE(found.st_mode) & 0o077
    )
    return None if shared or not os.access(folder, os.W_OK) else folder
