"""Where rays meet the objects, and how much of a light an object hides.

Each object is the set of points within `bevel` of a core: a cube, an upright cylinder or, for a
sphere, a point. One distance function therefore serves all three shapes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from data_pipelines.renderer.vectors import Vec, ramp

FAR = 1e3
NO_SOLID = -1
_NEWTON_STEPS = 5
_TOUCHING = 2e-3


class Solid(NamedTuple):
    """One row of the table of objects; the fields are numbers, or arrays with an entry a ray."""

    x: Array
    y: Array
    z: Array
    radius: Array
    bevel: Array
    reach: Array  # the radius of the bounding sphere
    cos: Array
    sin: Array
    is_cube: Array
    is_metal: Array
    red: Array
    green: Array
    blue: Array

    @property
    def centre(self) -> Vec:
        return Vec(self.x, self.y, self.z)

    @property
    def color(self) -> Vec:
        return Vec(self.red, self.green, self.blue)

    def local(self, vector: Vec) -> Vec:
        return vector.turn(self.cos, -self.sin)

    def normal(self, point: Vec) -> Vec:
        return self._from_core(self.local(point - self.centre)).unit().turn(self.cos, self.sin)

    def _from_core(self, point: Vec) -> Vec:
        core = self.radius - self.bevel
        x, y, z = (part - jnp.clip(part, -core, core) for part in point)
        outside = jnp.maximum(1 - core / jnp.sqrt(point.x**2 + point.y**2 + 1e-12), 0)
        return Vec(x, y, z).where(self.is_cube > 0, Vec(point.x * outside, point.y * outside, z))

    def distance_along(self, origin: Vec, direction: Vec, start: Array) -> Array:
        """How far each ray travels to the surface, or FAR; `start` must lie before it."""
        origin, direction = self.local(origin - self.centre), self.local(direction)

        # Distance from a convex body is convex along a ray, so Newton's method never overshoots.
        def step(_: int, travelled: Array) -> Array:
            offset = self._from_core(origin + direction * travelled)
            length = jnp.sqrt(offset.dot(offset))
            approach = jnp.maximum(-offset.dot(direction), 1e-9)
            gap = length - self.bevel
            advance = jnp.where(gap > _TOUCHING / 4, gap * length / approach, 0)
            return jnp.minimum(travelled + advance, FAR)

        travelled = jax.lax.fori_loop(0, _NEWTON_STEPS, step, start)
        offset = self._from_core(origin + direction * travelled)
        return jnp.where(offset.dot(offset) < (self.bevel + _TOUCHING) ** 2, travelled, FAR)

    def shadow(self, point: Vec, direction: Vec, spread: Array | float) -> Array:
        """The share hidden of a light in `direction` whose angular radius is `spread`.

        It follows from how far inside the object's outline the ray passes, so it has no noise.
        """
        offset, (dx, dy, dz) = self.local(self.centre - point), self.local(direction)
        ahead = offset.dot(Vec(dx, dy, dz))
        # The moment of the ray about each axis measures its distance from edges along that axis.
        mx, my, mz = offset.cross(Vec(dx, dy, dz))
        level = jnp.sqrt(dx * dx + dy * dy + 1e-9)
        core = self.radius - self.bevel

        def past_edges(moment: Array, a: Array, b: Array) -> Array:
            extent = core * (jnp.abs(a) + jnp.abs(b))
            return (jnp.abs(moment) - extent) / jnp.sqrt(a * a + b * b + 1e-9) - self.bevel

        def cube() -> Array:
            sides = jnp.maximum(past_edges(mx, dy, dz), past_edges(my, dx, dz))
            return jnp.maximum(sides, past_edges(mz, dx, dy))

        def cylinder() -> Array:
            across, up = jnp.abs(mz) / level, jnp.abs(offset.z - ahead * dz) / level
            cap = jnp.abs(dz) * jnp.sqrt(jnp.maximum(self.radius**2 - across**2, 0))
            return jnp.maximum(across - self.radius, up - self.radius * level - cap)

        def sphere() -> Array:
            return jnp.sqrt(mx * mx + my * my + mz * mz) - self.radius

        shape = jnp.where(self.is_cube > 0, 0, jnp.where(core > 0, 1, 2))
        outside = jax.lax.switch(shape, (cube, cylinder, sphere))
        sharpness = 1 / (spread * jnp.maximum(ahead, 1e-2))
        # An object that looks smaller than the light cannot hide all of it.
        most = jnp.minimum((self.reach * sharpness) ** 2, 1)
        return jnp.where(ahead > 0, most * ramp(-outside * sharpness), 0)


class Solids(NamedTuple):
    """The objects of a scene, padded so that scenes of different sizes share compiled code."""

    table: Float[Array, "fields capacity"]
    size: Int[Array, ""]

    def at(self, index: Array) -> Solid:
        if index.ndim == 0:
            return Solid(*self.table[:, index])
        # XLA would fuse a gather into each loop that reads it, and then not vectorise the loop.
        chosen = jax.nn.one_hot(index, self.table.shape[1], axis=0)
        return Solid(*jnp.dot(self.table, chosen, precision="highest"))

    def first_hit(
        self, origin: Vec, direction: Vec, leaving: Array | int = NO_SOLID
    ) -> tuple[Int[Array, " rays"], Float[Array, " rays"]]:
        """The object that each ray meets first, or NO_SOLID, and the distance to it."""

        def visit(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            solid = self.at(index)
            offset = solid.centre - origin
            middle = offset.dot(direction)
            chord = solid.reach**2 - offset.dot(offset) + middle**2
            near = (chord > 0) & (middle > -solid.reach) & (leaving != index)

            def trace() -> tuple[Array, Array]:
                start = jnp.maximum(middle - jnp.sqrt(jnp.maximum(chord, 0)), 0)
                travelled = solid.distance_along(origin, direction, jnp.where(near, start, FAR))
                return jnp.where(travelled < best[1], index, best[0]), jnp.minimum(
                    travelled, best[1]
                )

            # Rays arrive in coherent bundles, most of which miss most objects altogether.
            return jax.lax.cond(near.any(), trace, lambda: best)

        start = jnp.full_like(direction.x, NO_SOLID, jnp.int32), jnp.full_like(direction.x, FAR)
        return jax.lax.fori_loop(0, self.size, visit, start)
