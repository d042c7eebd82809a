"""Data parallelism over every device of every process."""

import os
import re
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxvqa.errors import InputError
from jaxvqa.storage.files import cache_folder


class Devices:
    """Parameters are replicated, and each process supplies its own rows of a batch."""

    def __init__(self) -> None:
        mesh = Mesh(jax.devices(), ("data",))
        self.replicated = NamedSharding(mesh, PartitionSpec())
        self._by_row = NamedSharding(mesh, PartitionSpec("data"))

    def replicate(self, tree: Any) -> Any:
        def place(array: Any) -> jax.Array:
            return jax.make_array_from_process_local_data(self.replicated, np.asarray(array))

        return jax.tree.map(place, tree)

    def shard(self, batch: Any) -> Any:
        """A global batch from this process's rows, zero-padded to the other processes' shapes."""
        arrays, structure = jax.tree.flatten(batch)
        if jax.process_count() > 1:
            shapes = multihost_utils.process_allgather([np.array(a.shape) for a in arrays])
            arrays = [
                np.pad(array, [(0, int(extra)) for extra in shape.max(axis=0) - array.shape])
                for array, shape in zip(arrays, shapes, strict=True)
            ]
        for array in arrays:
            if len(array) % jax.local_device_count():
                raise InputError(
                    f"the batch size must be a multiple of {jax.device_count()} devices"
                )
        shards = [jax.make_array_from_process_local_data(self._by_row, a) for a in arrays]
        return jax.tree.unflatten(structure, shards)

    def own_rows(self, array: jax.Array) -> np.ndarray:
        """The rows of a result that belong to the rows that this process supplied."""
        if array.is_fully_addressable:
            return np.asarray(array)
        shards = jax.device_put(array, self._by_row).addressable_shards
        return np.concatenate([s.data for s in sorted(shards, key=lambda s: s.index[0].start)])


def join(coordinator: str | None, processes: int | None, process: int | None) -> None:
    """Connects to the other processes of a run; without a coordinator, the cluster names them."""
    if coordinator and (processes is None or process is None or not 0 <= process < processes):
        raise InputError("--coordinator needs --num_processes, and a --process_id below it")
    # That service would swallow SIGTERM until the training loop sets its own handler.
    jax.config.update("jax_enable_preemption_service", False)
    # Only process 0 writes to the cache. If it alone then skips a compilation, the others wait for
    # its share of the autotuning, so a cache that every host may not see is worse than none.
    if jax.config.values["jax_compilation_cache_dir"] == str(cache_folder() / "compiled"):
        jax.config.update("jax_enable_compilation_cache", False)
    try:
        if coordinator:
            jax.distributed.initialize(
                coordinator,
                processes,
                process,
                cluster_detection_method="deactivate",
                coordinator_bind_address=bind_address(coordinator),
            )
        else:
            jax.distributed.initialize(local_device_ids=slurm_devices(os.environ))
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot join the other processes: {error}") from error


def bind_address(coordinator: str) -> str:
    """An address is taken as given. A host's own name often resolves to loopback there, where no
    other host could reach it, so for a name process 0 listens on every interface.
    """
    host, _, port = coordinator.rpartition(":")
    is_address = host == "localhost" or re.fullmatch(r"[\d.]+|\[.*\]", host)
    return coordinator if is_address else f"[::]:{port}"


def slurm_devices(environment: Mapping[str, str]) -> list[int] | None:
    """A task's share of the GPUs that it sees. JAX would give it the one numbered like itself."""
    visible = environment.get("CUDA_VISIBLE_DEVICES") or environment.get("ROCR_VISIBLE_DEVICES")
    if not (visible and (layout := environment.get("SLURM_STEP_TASKS_PER_NODE"))):
        return None
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", layout)  # as in "4(x2),3"
    by_node = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    tasks, gpus = by_node[int(environment["SLURM_NODEID"])], len(visible.split(","))
    if "SLURM_GPUS_PER_TASK" in environment or gpus < tasks:  # Slurm has shared them out
        return list(range(gpus))
    if gpus % tasks:
        raise InputError(f"a node's {gpus} GPUs cannot be shared equally among its {tasks} tasks")
    first = int(environment["SLURM_LOCALID"]) * (gpus // tasks)
    return list(range(first, first + gpus // tasks))


def local(tree: Any) -> Any:
    """This process's copy of replicated arrays."""
    return jax.tree.map(lambda array: array.addressable_data(0), tree)


def process_mean(value: float) -> float:
    if jax.process_count() == 1:
        return value
    return float(multihost_utils.process_allgather(np.float32(value)).mean())


def barrier(name: str) -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)


def process_part() -> tuple[int, int]:
    """Which part of each batch this process reads, and of how many."""
    return jax.process_index(), jax.process_count()
