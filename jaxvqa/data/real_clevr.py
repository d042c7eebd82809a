"""Where `config.data.clevr` says that real CLEVR lies."""

import os
from pathlib import Path

TFDS_PREFIX = "tfds:"


def tfds_folder(source: str) -> Path:
    """A TFDS data folder's `clevr`, or the folder itself. "tfds:" alone is TFDS's default."""
    given = source.removeprefix(TFDS_PREFIX) or os.environ.get("TFDS_DATA_DIR")
    root = Path(given or "~/tensorflow_datasets").expanduser()
    return root / "clevr" if (root / "clevr").is_dir() else root
