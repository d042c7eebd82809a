import io
import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.datasets.clevr import clevr_dataset_builder

from data_pipelines.scene_sampler import SceneSampler
from data_pipelines.scenes import tfds_clevr
from data_pipelines.splits.definition import define_splits
from data_pipelines.splits.generation import generate
from jaxvqa.config import load_config
from jaxvqa.data.files.scenes import scene_to_json
from jaxvqa.data.images import encode_png
from jaxvqa.data.real_clevr import tfds_folder
from jaxvqa.errors import InputError

SCENES = {
    split: [SceneSampler(3, split).sample(index) for index in range(8)]
    for split in ("train", "val")
}


def picture(scene):
    return encode_png(np.full((4, 6, 4), scene.image_index, np.uint8))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small `clevr`, written by TFDS's own builder from scenes that stand in for the download."""
    folder = tmp_path_factory.mktemp("tensorflow_datasets")

    def examples(scenes):
        for scene in scenes:
            record = {
                "image": io.BytesIO(picture(scene)),
                "file_name": scene.image_filename,
                "objects": [
                    item | {"pixel_coords": (1, 2, 3)} for item in scene_to_json(scene)["objects"]
                ],
                "question_answer": [{"question": "Is it?", "answer": "yes"}],
            }
            yield scene.image_filename, record

    def small_splits(builder, dl_manager):
        return {"train": examples(SCENES["train"]), "validation": examples(SCENES["val"])}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clevr_dataset_builder.Builder, "_split_generators", small_splits)
        clevr_dataset_builder.Builder(data_dir=folder).download_and_prepare(
            download_config=tfds.download.DownloadConfig(try_download_gcs=False)
        )
    return folder


@pytest.mark.parametrize(
    ("below", "split", "with_images"),
    [("", "train", True), ("clevr", "val", False), ("clevr/3.1.0", "val", True)],
)
def test_scenes_and_images_come_back(folder, below, split, with_images):
    shown = list(tfds_clevr.read(tfds_folder(f"tfds:{folder / below}"), split, with_images))
    shown.sort(key=lambda pair: pair[0].image_index)
    for (scene, image), original in zip(shown, SCENES[split], strict=True):
        assert (scene.image_filename, scene.split) == (original.image_filename, split)
        assert [item.kind for item in scene.objects] == [item.kind for item in original.objects]
        assert scene.relationships == original.relationships
        assert image == (picture(original) if with_images else None)


def test_a_config_can_point_at_it(folder, tmp_path):
    data = load_config("nsvqa_3hop", {"data.clevr": f"tfds:{folder}", "data.test_size": 9}).data
    examples = list(generate(define_splits(data)["test_1hop"], tmp_path))
    assert len(examples) == 9
    assert {example.scene.image_index for example in examples} == {1, 3, 5, 7}


def test_a_missing_or_damaged_copy(folder, tmp_path):
    with pytest.raises(InputError, match="no prepared copy"):
        next(tfds_clevr.read(tfds_folder(f"tfds:{tmp_path}"), "train", False))
    shutil.copytree(folder / "clevr", tmp_path / "clevr")
    (shard,) = tmp_path.rglob("*train.tfrecord*")
    shard.write_bytes(shard.read_bytes()[:-20])
    with pytest.raises(InputError, match="a shard is missing or damaged"):
        list(tfds_clevr.read(tfds_folder(f"tfds:{tmp_path}"), "train", False))
    (shard.parent / "dataset_info.json").write_text("{")
    with pytest.raises(InputError, match="cannot open"):
        next(tfds_clevr.read(tfds_folder(f"tfds:{tmp_path}"), "train", False))
