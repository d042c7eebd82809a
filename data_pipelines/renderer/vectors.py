"""Bundles of 3-vectors, held as three arrays so that XLA vectorises across the bundle."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Vec:
    """Points, directions or colours. A component is an array or a number."""

    x: Any
    y: Any
    z: Any

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.y, self.z))

    def _zip(self, other: Any, function: Callable[[Any, Any], Any]) -> "Vec":
        return Vec(*map(function, self, other if isinstance(other, Vec) else (other,) * 3))

    def __add__(self, other: Any) -> "Vec":
        return self._zip(other, jnp.add)

    def __sub__(self, other: Any) -> "Vec":
        return self._zip(other, jnp.subtract)

    def __mul__(self, other: Any) -> "Vec":
        return self._zip(other, jnp.multiply)

    def where(self, condition: Array, other: Any) -> "Vec":
        return self._zip(other, lambda a, b: jnp.where(condition, a, b))

    def mix(self, other: Any, share: Any) -> "Vec":
        return self._zip(other, lambda a, b: a + (b - a) * share)

    def dot(self, other: "Vec") -> Array:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vec") -> "Vec":
        (a, b, c), (d, e, f) = self, other
        return Vec(b * f - c * e, c * d - a * f, a * e - b * d)

    def unit(self) -> "Vec":
        return self * (1 / jnp.sqrt(self.dot(self) + 1e-12))

    def reflect(self, normal: "Vec") -> "Vec":
        return self - normal * (2 * self.dot(normal))

    def turn(self, cos: Array, sin: Array) -> "Vec":
        """Rotated anticlockwise about the vertical."""
        return Vec(cos * self.x - sin * self.y, sin * self.x + cos * self.y, self.z)


def ramp(value: Array) -> Array:
    """A smooth step from 0 at -1 to 1 at +1."""
    value = jnp.clip(value, -1, 1)
    return 0.5 + value * (0.75 - 0.25 * value * value)
