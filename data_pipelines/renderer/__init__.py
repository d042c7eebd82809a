"""A ray tracer for CLEVR's world."""

from data_pipelines.renderer.rendering import (
    MIN_VISIBLE_PIXELS,
    Rendering,
    RenderSettings,
    render,
    visible_pixels,
)

__all__ = ["MIN_VISIBLE_PIXELS", "RenderSettings", "Rendering", "render", "visible_pixels"]
