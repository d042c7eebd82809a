"""The numbers that give a render CLEVR's look."""

import math
import random
from typing import NamedTuple

# Linear RGB over 255.
COLORS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
# Key, fill and back lamp, before each image's jitter.
LAMPS = ((6.447, -2.905, 4.258), (-4.671, -4.014, 3.011), (-1.169, 2.646, 5.816))
LAMP_COLORS = ((1.0, 0.93, 0.82), (0.76, 0.82, 1.0), (1.0, 1.0, 1.0))
TOWARDS_SUN = (0.414, -0.195, 0.889)


class Look(NamedTuple):
    """Lights and materials, matched to real CLEVR images. Radiance is linear."""

    # These twelve come first. Each lamp: power, the cone's half angle and soft edge, and radius.
    key_power: float = 14.0
    key_cone: float = 0.419
    key_edge: float = 1.78
    key_radius: float = 0.317
    fill_power: float = 2.4
    fill_cone: float = 0.945
    fill_edge: float = 1.18
    fill_radius: float = 0.343
    back_power: float = 3.92
    back_cone: float = 0.909
    back_edge: float = 1.28
    back_radius: float = 0.551
    # The sun.
    sun: float = 0.123
    sun_spread: float = 0.128
    sun_shadow: float = 1.01
    sun_wrap: float = 0.233
    # Light that has bounced off the floor and the backdrop.
    bounce_up: float = 0.042
    bounce_down: float = 0.215
    bounce_side: float = 0.106
    occlusion: float = 0.0642
    rubber_bleed: float = 0.177
    metal_bleed: float = 0.151
    floor_albedo: float = 0.8
    # Rubber.
    rubber_albedo: float = 0.889
    rubber_haze: float = 0.0018
    rubber_sheen: float = 0.048
    rubber_gloss: float = 0.00667
    rubber_roughness: float = 0.442
    # Metal is a mirror mixed with a rough lobe, brushed in circles about the object's axis.
    mirror: float = 0.572
    brushed: float = 0.317
    mirror_highlight: float = 0.489
    brushed_highlight: float = 0.496
    roughness_along: float = 0.154
    roughness_across: float = 0.267
    mirror_blur: float = 0.171
    blur: float = 0.647
    metal_haze: float = 0.00108
    # What metal sees above the horizon.
    sky: float = 0.0102
    sun_glow: float = 0.0464
    sun_blur: float = 0.459
    backdrop: float = 0.0901
    backdrop_height: float = 1.01
    backdrop_edge: float = 0.159
    horizon: float = 0.0345
    # Bevels, as a share of the radius.
    cube_bevel: float = 0.18
    cylinder_bevel: float = 0.05

    def varied(self, amount: float, rng: random.Random) -> "Look":
        """Every number scaled by its own random factor, whose logarithm is within ±`amount`."""
        return Look(*(value * math.exp(rng.uniform(-amount, amount)) for value in self))
