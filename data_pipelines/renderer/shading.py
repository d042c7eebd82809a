"""The light that leaves the floor, rubber and metal.

Soft shadows, bounced light and rough reflections are in closed form. Only mirror reflections are
traced, so a few samples a pixel give a picture without noise.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from data_pipelines.renderer.look import LAMP_COLORS, TOWARDS_SUN, Look
from data_pipelines.renderer.solids import NO_SOLID, Solid, Solids
from data_pipelines.renderer.vectors import Vec, ramp
from jaxvqa.symbolic.scenes import DIRECTIONS

_UP = Vec(0.0, 0.0, 1.0)
_SUN = Vec(*TOWARDS_SUN)
_BEHIND = Vec(*DIRECTIONS["behind"])


class Stage(NamedTuple):
    """All that a ray can meet."""

    solids: Solids
    lamps: Float[Array, "lamp 3"]
    numbers: Float[Array, " look"]  # one array, as each argument of a jitted call has a cost

    @property
    def look(self) -> Look:
        return Look(*self.numbers)


class _Beams(NamedTuple):
    """The lamps as some points see them."""

    direction: Vec
    spread: Float[Array, "lamp rays"]
    strength: Float[Array, "lamp rays"]

    def total(self, weight: Float[Array, "lamp rays"]) -> Vec:
        key, fill, back = self.strength * weight
        return Vec(*(a * key + b * fill + c * back for a, b, c in zip(*LAMP_COLORS, strict=True)))

    def irradiance(self, normal: Vec) -> Vec:
        return self.total(jnp.maximum(self.direction.dot(normal), 0))


def shade_floor(stage: Stage, origin: Vec, direction: Vec) -> Vec:
    beams, ambient = _illumination(stage, _on_floor(origin, direction), _UP, NO_SOLID)
    return (beams.irradiance(_UP) + ambient) * stage.look.floor_albedo


def shade_rubber(stage: Stage, owner: Array, point: Vec, direction: Vec) -> Vec:
    look, solid = stage.look, stage.solids.at(owner)
    normal = solid.normal(point)
    beams, ambient = _illumination(stage, point, normal, owner)
    grazing = (1 + direction.dot(normal)) ** 2
    albedo = solid.color * look.rubber_albedo + (look.rubber_haze + look.rubber_sheen * grazing)
    cos = (beams.direction - direction).unit().dot(normal)
    lobe = _lobe((1 - cos * cos) / look.rubber_roughness**2, cos) / look.rubber_roughness**2
    gloss = beams.total(jnp.maximum(beams.direction.dot(normal), 0) * lobe * look.rubber_gloss)
    return (beams.irradiance(normal) + ambient) * albedo + gloss


def shade_metal(stage: Stage, owner: Array, point: Vec, direction: Vec) -> Vec:
    look, solid = stage.look, stage.solids.at(owner)
    normal = solid.normal(point)
    mirrored = direction.reflect(normal)
    sharp, open_floor = _reflection(stage, owner, point, mirrored)
    blurred = _surroundings(
        look, mirrored, open_floor.mix(sharp, 0.5 * (mirrored.z < 0)), look.blur
    )
    color = sharp * look.mirror + blurred * look.brushed
    color += _highlights(stage, solid, point, normal, direction)
    return color * (solid.color + look.metal_haze)


def _reflection(stage: Stage, owner: Array, origin: Vec, direction: Vec) -> tuple[Vec, Vec]:
    """What a mirror shows, and the floor that it would show if there were no objects."""
    look = stage.look
    struck, distance = stage.solids.first_hit(origin, direction, leaving=owner)
    on_object, solid = struck != NO_SOLID, stage.solids.at(struck)
    floor_point = _on_floor(origin, direction)
    point = (origin + direction * distance).where(on_object, floor_point)
    normal = solid.normal(point).where(on_object, _UP)
    beams, ambient = _illumination(stage, point, normal, struck)
    light = beams.irradiance(normal) + ambient
    open_light = _beams(stage, floor_point).irradiance(_UP) + (look.sun + look.bounce_up)
    open_floor = open_light * look.floor_albedo

    # A second mirror shows only the surroundings.
    onward = direction.reflect(normal).where(on_object, direction)
    floor = open_floor.where(on_object, light * look.floor_albedo)
    beyond = _surroundings(look, onward, floor, look.mirror_blur)
    metal = beyond * solid.color * (look.mirror + look.brushed)
    rubber = light * (solid.color * look.rubber_albedo + look.rubber_haze)
    return metal.where(solid.is_metal > 0, rubber).where(on_object, beyond), open_floor


def _surroundings(look: Look, direction: Vec, floor: Vec, blur: float) -> Vec:
    rise = look.backdrop_height * direction.dot(_BEHIND) - direction.z
    backdrop = look.backdrop * ramp(rise / (look.backdrop_edge + blur))
    width = (look.sun_blur * blur) ** 2
    glow = look.sun_glow / width * jnp.exp(jnp.maximum((direction.dot(_SUN) - 1) / width, -30))
    return floor.mix(look.sky + backdrop + glow, ramp((direction.z + look.horizon) / blur))


def _highlights(stage: Stage, solid: Solid, point: Vec, normal: Vec, direction: Vec) -> Vec:
    look = stage.look
    across = normal.cross(_UP.cross(point - solid.centre)).unit()
    along = across.cross(normal)
    facing = jnp.maximum(-direction.dot(normal), 0.2)
    beams = _beams(stage, point)
    half = (beams.direction - direction).unit()
    cos = half.dot(normal)
    slope = (half.dot(along) / look.roughness_along) ** 2
    slope += (half.dot(across) / look.roughness_across) ** 2
    brushed = _lobe(slope, cos) / (look.roughness_along * look.roughness_across)
    width = (0.6 * beams.spread) ** 2
    mirror = jnp.exp(jnp.maximum((cos * cos - 1) / width, -30)) / width
    lobes = brushed * look.brushed_highlight + mirror * look.mirror_highlight
    return beams.total(ramp(5 * beams.direction.dot(normal) - 1) * lobes / (4 * facing))


def _lobe(slope: Array, cos: Array) -> Array:
    """The GGX distribution of microfacets, up to its scale."""
    return 1 / (slope + cos * cos) ** 2


def _on_floor(origin: Vec, direction: Vec) -> Vec:
    return origin + direction * (origin.z / jnp.maximum(-direction.z, 0.02))


def _beams(stage: Stage, point: Vec) -> _Beams:
    power, cone, edge, radius = stage.numbers[:12].reshape(3, 4).T[..., None]
    place = Vec(*stage.lamps.T[..., None])
    offset = place - point
    nearness = 1 / jnp.sqrt(offset.dot(offset))
    direction = offset * nearness
    inside = (direction.dot(place.unit()) - jnp.cos(cone)) / (edge * jnp.sin(cone))
    return _Beams(direction, radius * nearness, power * nearness**2 * ramp(inside))


def _illumination(stage: Stage, point: Vec, normal: Vec, owner: Array | int) -> tuple[_Beams, Vec]:
    """The lamps after shadowing, and the light from the sun and from all around."""
    look, beams = stage.look, _beams(stage, point)

    def visit(index: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        lamps, sun, around = state
        solid = stage.solids.at(index)
        other = owner != index
        # For bounced light the object counts as a sphere, which gives back some of its colour.
        offset = solid.centre - point
        squared = offset.dot(offset) + 1e-6
        covered = jnp.maximum(offset.dot(normal), 0) / (squared * jnp.sqrt(squared))
        covered = jnp.minimum(covered * solid.radius * solid.reach, 1)
        bleed = jnp.where(solid.is_metal > 0, look.metal_bleed, look.rubber_bleed)
        tint = jnp.stack(list(solid.color))[:, None] * bleed - look.occlusion
        return (
            lamps * (1 - other * solid.shadow(point, beams.direction, beams.spread)),
            sun * (1 - other * solid.shadow(point, _SUN, look.sun_spread)),
            around + other * covered * tint,
        )

    clear = jnp.ones_like(beams.strength)
    lamps, sun, around = jax.lax.fori_loop(
        0, stage.solids.size, visit, (clear, clear[0], clear * 0)
    )
    sunlit = jnp.maximum(normal.dot(_SUN) + look.sun_wrap, 0) / (_SUN.z + look.sun_wrap)
    pole = jnp.where(normal.z > 0, look.bounce_up, look.bounce_down)
    bounced = look.bounce_side + (pole - look.bounce_side) * jnp.abs(normal.z)
    ambient = jnp.maximum(bounced + around, 0) + look.sun * sunlit * (
        1 - look.sun_shadow * (1 - sun)
    )
    return beams._replace(strength=beams.strength * lamps), Vec(*ambient)
