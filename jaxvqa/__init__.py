"""Compositional generalization in visual question answering, in JAX and Flax.

`__init__.pyi` lists the public API. Each name is imported on first use, so that the commands that
need no model start without JAX.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
