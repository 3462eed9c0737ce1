"""Compile every kernel and learner's loop for an NVIDIA H100, on a machine that has none.

    python -m pip install -c constraints.txt -e ".[cuda13]" && python scripts/gpu_compile.py

Small jobs run on the CPU with a GPU's sizes, and each program that they call is compiled again for
the card. That shows what XLA makes of it, and nothing of its speed. The columns count:

    kernels   launches in the whole program, each loop's body once
    loops     those whose condition the host must read back on every turn
    branches  conditionals, whose index it must read back
    host      callbacks and transfers to the host: always a fault
    serial    scatters that became loops: always a fault
    float64   the largest such array that is computed, in elements
"""

import argparse
import logging
import math
import os
import re
import sys
from functools import partial
from pathlib import Path

os.environ.update(JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="1", TF_CPP_MIN_LOG_LEVEL="3")
os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import evo
from evo.jax_utils import compiling
from evo.jax_utils.programs import Program

H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: 9 minor: 0 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  device_memory_size: 85000000000  memory_bandwidth: 3350000000000
}
"""
_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
_LEARNERS = ("fictitious-play", "replicator", "moran", "evolution", "gradient", "regret")
_TABLE = partial(evo.round_robin, population=256, games=2**26)
_LEDUC, _WHEEL = (_EXAMPLES / "classics" / name for name in ("leduc_poker.py", "wheel.py"))
_PIG, _DONATION = {"goal": 30}, _EXAMPLES / "evolving" / "donation.py"
JOBS = {
    "buckets": partial(_TABLE, "draw-or-stand"),
    "shared": partial(_TABLE, "draw-or-stand", rules={"players": 3}),
    "independent": partial(_TABLE, "le-her", population=14, independent=True),
    "walked": partial(_TABLE, _EXAMPLES / "first_price.py", population=16),
    "matches": partial(_TABLE, "prisoners-dilemma", population=16, games=2**16),
    "chains": partial(evo.round_robin, "prisoners-dilemma", population=512),
    "exact table": partial(evo.round_robin, "draw-or-stand", population=256, payoffs="exact"),
    **{name: partial(evo.run, "draw-or-stand", method=name) for name in _LEARNERS},
    **{
        f"{name}, sampled": partial(evo.run, "le-her", method=name, payoffs="sampled")
        for name in ("evolution", "gradient", "regret")
    },
    "network": partial(evo.run, "draw-or-stand", family="neural"),
    "sparse table": partial(evo.round_robin, _LEDUC, population=256),
    "graph table": partial(evo.round_robin, _WHEEL, population=16),
    **{
        f"{name}, tree": partial(evo.run, _LEDUC, method=name)
        for name in ("fictitious-play", "replicator", "evolution", "regret")
    },
    "double-oracle, tree": partial(evo.run, _LEDUC, method="double-oracle"),
    "regret, graph": partial(evo.run, _WHEEL, method="regret"),
    "network, tree": partial(evo.run, _LEDUC, family="network"),
    "pig": partial(_TABLE, "pig", rules=_PIG, population=16, games=2**16),
    "listed states": partial(_TABLE, _EXAMPLES / "states" / "goofspiel.py", population=8),
    **{
        f"{name}, states": partial(evo.run, "pig", rules=_PIG, method=name, payoffs="sampled")
        for name in ("evolution", "gradient")
    },
    **{
        f"evolve, {name}": partial(evo.evolve, _DONATION, process=name, steps=99)
        for name in ("replicator", "moran", "wright-fisher")
    },
    "evolve, groups": partial(evo.evolve, _EXAMPLES / "groups" / "volunteer.py", steps=99),
    **{
        f"{name}, {graph}": partial(evo.evolve, _DONATION, process=name, graph=graph)
        for name in ("moran", "death-birth", "birth-death", "best-neighbour")
        for graph in ("lattice:64x64", "ring:999:4")
    },
    **{
        f"{name}, {traits}": partial(evo.evolve, game, process=name, individuals=2**12)
        for name in ("moran", "wright-fisher", "rare-mutation")
        for traits, game in (("trait", "draw-or-stand"), ("traits", "prisoners-dilemma"))
    },
    "invade, graph": partial(evo.invade, _DONATION, "defect", "cooperate", graph="ring:99:4"),
    "auction": partial(evo.run, _EXAMPLES / "first_price.py", method="gradient"),
}
_WANTED = {
    evo.evolve: ("advance",),
    evo.invade: ("advance",),
    evo.run: ("advance", "_responses"),
    evo.round_robin: ("_add_batches", "table_compiled", "_crossed"),
}


class _Caught(BaseException):
    """The program that a job was about to call, and its arguments."""


def caught(job: partial) -> tuple[Program, tuple]:
    call = Program.__call__

    def catching(program: Program, *given: object) -> object:
        if program.__name__ in _WANTED[job.func]:
            raise _Caught(program, given)
        return call(program, *given)

    Program.__call__ = catching
    try:
        job()
    except _Caught as found:
        return found.args
    finally:
        Program.__call__ = call
    raise SystemExit(f"{job} compiles nothing")


def for_card(program: Program, given: tuple, card: jax.Device) -> jax.stages.Compiled:
    meshes = [x for x in given if isinstance(x, Mesh)]
    mesh = compiling.mesh_of([card], meshes[0].axis_names[0] if meshes else "card")

    def on_card(leaf: object) -> jax.ShapeDtypeStruct:
        kind, whole = jax.typeof(leaf), NamedSharding(mesh, PartitionSpec())
        return jax.ShapeDtypeStruct(
            kind.shape, kind.dtype, sharding=whole, weak_type=kind.weak_type
        )

    with jax.enable_x64(True):
        arguments = (
            mesh if isinstance(x, Mesh) else x if fixed else jax.tree.map(on_card, x)
            for x, fixed in zip(given, program.fixed, strict=False)
        )
        return program.jitted.lower(*arguments).compile()


def findings(compiled: jax.stages.Compiled) -> dict[str, int]:
    text = compiled.as_text()
    loops = re.findall(r".* while\(.*", text)
    wide = re.findall(r"= f64\[([\d,]+)\]\S* (?:add|multiply|divide|subtract|dot)\(", text)
    return {
        "kernels": len(re.findall(r" (?:fusion|custom-call|sort|copy)\(", text)),
        "loops": sum("known_trip_count" not in loop for loop in loops),
        "branches": text.count(" conditional("),
        "host": len(re.findall(r'callback"| (?:infeed|outfeed|send|recv)\(', text)),
        "serial": sum(bool(re.search(r'op_name="[^"]*/scatter[\w-]*"', x)) for x in loops),
        "float64": max((math.prod(map(int, x.split(","))) for x in wide), default=0),
        "MiB": int(np.ceil(compiled.memory_analysis().temp_size_in_bytes / 2**20)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB")
    parser.add_argument("--keep", type=Path, help="a folder for the optimised programs")
    options, faults = parser.parse_args(), 0
    logging.getLogger("jax._src.xla_bridge").setLevel(logging.CRITICAL)
    try:
        (card,) = topologies.get_topology_desc(
            "", "cuda", target_config=H100, topology="1x1x1"
        ).devices
    except (NotImplementedError, RuntimeError) as error:
        parser.error(f"{error}: install the cuda13 extra")
    compiling.WIDTHS["cpu"] = compiling.WIDTHS["gpu"]
    for name in options.jobs:
        compiled = for_card(*caught(JOBS[name]), card)
        found = findings(compiled)
        faults += found["host"] + found["serial"]
        print(f"{name:24}", *(f"{key} {count:<8}" for key, count in found.items()), flush=True)
        if options.keep:
            (options.keep / f"{name}.txt").write_text(compiled.as_text())
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
