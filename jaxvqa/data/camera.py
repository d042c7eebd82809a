"""CLEVR's pinhole camera, which always looks at the origin."""

import math

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from jaxvqa.symbolic.scenes import CAMERA

WIDTH, HEIGHT = 480, 320
FOCAL_LENGTH = WIDTH / 2 / math.tan(math.radians(49.13) / 2)  # in pixels, at CLEVR's width


def axes(camera: ArrayLike) -> Float[np.ndarray, "3 3"]:
    """Rows that point right, down and forward in the picture."""
    x, y, z = -np.asarray(camera) / np.linalg.norm(np.asarray(camera))
    level = math.hypot(x, y)
    return np.array([[y / level, -x / level, 0], [x * z / level, y * z / level, -level], [x, y, z]])


def project(
    points: Float[np.ndarray, "*points 3"],
    camera: ArrayLike = CAMERA,
    width: int = WIDTH,
    height: int = HEIGHT,
) -> Float[np.ndarray, "*points 3"]:
    """Column, row and depth. The horizontal field of view is the same at every size."""
    seen = (points - camera) @ axes(camera).T
    depth = seen[..., 2:]
    pixel = seen[..., :2] / depth * (FOCAL_LENGTH * width / WIDTH) + (width / 2, height / 2)
    return np.concatenate([pixel, depth], axis=-1)


def unproject(
    pixels: Float[np.ndarray, "*points 2"], heights: Float[np.ndarray, " *points"]
) -> Float[np.ndarray, "*points 3"]:
    """The points at given heights that the unjittered camera sees at pixels of a 480×320 image."""
    right, down, forward = axes(CAMERA)
    slope = (pixels - (WIDTH / 2, HEIGHT / 2)) / FOCAL_LENGTH
    rays = forward + slope[..., :1] * right + slope[..., 1:] * down
    return CAMERA + rays * ((heights - CAMERA[2]) / rays[..., 2])[..., None]


def locate_camera(
    points: Float[np.ndarray, "points 3"], pixel_coords: Float[np.ndarray, "points 3"]
) -> tuple[Float[np.ndarray, " 3"], float]:
    """The camera that best explains a scene's `pixel_coords`, and its worst error in pixels."""
    # CLEVR rounds columns and rows but not depths, so depths get most of the weight.
    weights = np.array([1.0, 1.0, 100.0])

    def errors(camera: np.ndarray) -> np.ndarray:
        return ((project(points, camera) - pixel_coords) * weights).ravel()

    camera = np.array(CAMERA)
    for _ in range(5):
        error = errors(camera)
        jacobian = np.stack([(errors(camera + 1e-4 * axis) - error) / 1e-4 for axis in np.eye(3)])
        camera -= np.linalg.solve(jacobian @ jacobian.T + 0.1 * np.eye(3), jacobian @ error)
    return camera, float(np.abs(errors(camera)).max())
