import numpy as np

from jaxvqa.data.camera import CAMERA, locate_camera, project, unproject
from jaxvqa.data.files.scenes import read_scenes

POINTS = np.random.default_rng(0).uniform((-3, -3, 0.35), (3, 3, 0.7), (6, 3))


def test_the_origin_is_in_the_middle():
    np.testing.assert_allclose(project(np.zeros(3)), [240, 160, np.linalg.norm(CAMERA)])


def test_unproject_undoes_project():
    np.testing.assert_allclose(unproject(project(POINTS)[:, :2], POINTS[:, 2]), POINTS)


def test_a_moved_camera_is_found_from_rounded_pixels():
    moved = np.add(CAMERA, (0.4, -0.3, 0.5))
    coords = project(POINTS, moved)
    coords[:, :2] = coords[:, :2].round()
    np.testing.assert_allclose(locate_camera(POINTS, coords)[0], moved, atol=0.02)


def test_the_camera_explains_real_scenes(real_data):
    for scene in read_scenes(real_data / "clevr/scenes/CLEVR_val_scenes.json").values():
        points, coords = zip(*((o.position, o.pixel_coords) for o in scene.objects), strict=True)
        camera, error = locate_camera(np.array(points), np.array(coords))
        assert error < 1
        assert np.abs(camera - CAMERA).max() < 0.55
