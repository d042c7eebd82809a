"""The version stamped on workdirs, checkpoints, weight files and shards."""

from jaxvqa.errors import InputError

FORMAT_VERSION = 1
# Version 2 names the optimiser's arrays. Version 3 says if the run has finished, and holds a probe.
CHECKPOINT_VERSION = 3


def check_format(found: object, source: object, newest: int = FORMAT_VERSION) -> None:
    if not isinstance(found, int):
        raise InputError(f"{source}: no format version; it is damaged or was not written by jaxvqa")
    if found > newest:
        raise InputError(
            f"{source} has format version {found}, but this jaxvqa reads versions up to "
            f"{newest}; upgrade jaxvqa"
        )
