"""Files that do not belong together, and outputs that cannot be written."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import data_pipelines
import jaxvqa
from jaxvqa.data.images import encode_png

QUESTION = "Remove all cubes. How many objects are left?"
CUBE = {"size": "small", "color": "red", "material": "metal", "shape": "cube"}
QUICK = {"supervised.steps": 1, "reinforce.steps": 0, "data.in_memory": True, "data.test_size": 8}


def lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def picture(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_png(np.full((8, 8, 3), shade, np.uint8)))
    return path


def test_another_seeds_scenes_and_images_are_refused(command, refusal, tmp_path, capsys):
    flags = ["--splits=test_1hop", "--config.data.test_size=3", "--config.data.image_size=48,32"]
    for name, config, seed in (("a", "nsvqa_1hop", 0), ("b", "nsvqa_1hop", 1), ("c", "chart", 0)):
        command(
            "generate",
            f"--config={config}",
            f"--config.seed={seed}",
            f"--output={tmp_path / name}",
            *flags,
        )
    asked = ["evaluate", f"--questions={tmp_path}/a/questions/CLEVR_test_1hop_questions.json"]
    scenes = "scenes/CLEVR_test_1hop_scenes.json"
    for flag in (f"--scenes={tmp_path}/b/{scenes}", f"--images={tmp_path}/b/images/test_1hop"):
        assert "belongs to other scenes" in refusal(*asked, flag)
    assert command(*asked, f"--scenes={tmp_path}/c/{scenes}")["answer_accuracy"] == 1
    capsys.readouterr()
    command(*asked, f"--scenes={shutil.copy(tmp_path / 'b' / scenes, tmp_path)}")
    assert "not the file that these questions were made with" in capsys.readouterr().err
    command(*asked, f"--scenes={tmp_path}/a/{scenes}")
    assert "warning" not in capsys.readouterr().err


def test_an_image_is_found_by_its_whole_path_and_never_in_another_split(command, tmp_path):
    paths = [
        picture(tmp_path / "pics" / name, shade)
        for shade, name in enumerate(["y.png", "sub/y.png"])
    ]
    for path, name in zip(paths, ["y.png", "sub\\y.png"], strict=True):
        scenes = lines(
            tmp_path / "s.jsonl", {"image_index": 0, "image_filename": name, "objects": 3 * [CUBE]}
        )
        flags = [
            f"--scenes={scenes}",
            f"--images={tmp_path}/pics",
            f"--output={tmp_path}/{len(name)}",
        ]
        command(
            "generate",
            "--config=nsvqa_1hop",
            "--splits=test_1hop",
            "--config.data.test_size=1",
            "--undivided",
            *flags,
        )
        assert (tmp_path / f"{len(name)}/images/test_1hop/y.png").read_bytes() == path.read_bytes()

    picture(tmp_path / "clevr/CLEVR_train_000000.png", 0)
    asked = lines(tmp_path / "q.jsonl", {"question": QUESTION, "image_index": 0, "split": "val"})
    with pytest.raises(jaxvqa.InputError, match="val image 0, which is missing"):
        list(jaxvqa.read_examples(asked, images=tmp_path / "clevr"))
    right = picture(tmp_path / "clevr/CLEVR_val_000000.png", 1).read_bytes()
    assert next(jaxvqa.read_examples(asked, images=tmp_path / "clevr")).image == right


def test_a_run_on_its_callers_splits_is_not_evaluated_on_the_stock_ones(refusal, tmp_path):
    config = jaxvqa.load_config(
        "recursive_no_red_cubes", QUICK | {"data.train_size": 8, "data.val_size": 8}
    )
    splits = data_pipelines.load_splits(config)
    jaxvqa.train_and_evaluate(config, splits | {"test_iid": splits["val"]}, tmp_path)
    assert "its caller's own" in refusal("evaluate", f"--workdir={tmp_path}")


def test_a_run_resumes_after_its_files_have_moved_but_not_after_they_change(
    command, refusal, tmp_path
):
    program = "scene filter_shape[cube] subtraction_set count"
    asked = [
        {"question": QUESTION, "image_index": i, "answer": 0, "program": program} for i in range(10)
    ]
    lines(tmp_path / "a/q.jsonl", *asked)
    lines(tmp_path / "a/s.jsonl", *({"image_index": i, "objects": [CUBE]} for i in range(10)))

    def train(folder):
        flags = [
            f"--questions={folder}/q.jsonl",
            f"--scenes={folder}/s.jsonl",
            f"--workdir={folder}/w",
        ]
        return [
            "train",
            "--config=recursive_1hop",
            *flags,
            *(f"--config.{k}={v}" for k, v in QUICK.items()),
        ]

    before, moved = command(*train(tmp_path / "a")), (tmp_path / "a").rename(tmp_path / "b")
    assert command(*train(moved))["splits"] == before["splits"]
    lines(moved / "q.jsonl", *asked[::-1])
    assert "files.sha256" in refusal(*train(moved))


@pytest.mark.slow
def test_replaced_images_are_refused_by_a_run_that_learned_from_them(command, refusal, tmp_path):
    asked = [{"question": QUESTION, "image_index": i, "answer": i % 2} for i in range(10)]
    for index in range(10):
        picture(tmp_path / f"pics/{index}.png", index)
    train = [
        "train",
        "--config=question_only",
        f"--workdir={tmp_path}/w",
        "--config.train.epochs=1",
    ]
    train += [f"--questions={lines(tmp_path / 'q.jsonl', *asked)}", f"--images={tmp_path}/pics"]
    command(*train)
    picture(tmp_path / "pics/unused.png", 0)
    command("evaluate", f"--workdir={tmp_path}/w")
    picture(tmp_path / "pics/3.png", 200)
    assert "sha256_of.images" in refusal(*train)
    assert "images have changed" in refusal("evaluate", f"--workdir={tmp_path}/w")
    overwrite = [f"--workdir={tmp_path}/w", f"--predictions={tmp_path}/q.jsonl"]
    assert "would overwrite an input" in refusal("evaluate", *overwrite)


def test_shards_of_real_clevr_follow_its_images(tmp_path):
    scene = {"image_index": 0, "image_filename": "a.png", "objects": 3 * [CUBE]}
    lines(tmp_path / "scenes/CLEVR_train_scenes.json", scene)
    changes = {"data.clevr": str(tmp_path), "data.image_size": (8, 8), "data.train_size": 1}
    config = jaxvqa.load_config("nsvqa_1hop", changes)
    for shade in (0, 200):
        image = picture(tmp_path / "images/train/a.png", shade).read_bytes()
        assert data_pipelines.load_splits(config, prefix="train")["train"][0].image == image


def test_a_question_and_its_scene_must_name_the_same_image(refusal, command, tmp_path):
    scenes = lines(
        tmp_path / "s.jsonl", {"image_index": 0, "image_filename": "a.png", "objects": []}
    )

    def flags(name):
        asked = {"question": QUESTION, "image_index": 0, "image_filename": name, "answer": 0}
        return f"--questions={lines(tmp_path / 'q.jsonl', asked)}", f"--scenes={scenes}"

    for verb in ("evaluate", "audit"):
        assert "is about b.png, but the scene" in refusal(verb, *flags("b.png"))
    assert command("audit", *flags("pics\\a.jpg"))["count"] == 1


@pytest.mark.parametrize("config", ["nsvqa_1hop", "nsvqa_no_red_cubes"])
def test_predictions_for_another_seeds_benchmark_are_refused(command, refusal, tmp_path, config):
    split = "test_1hop" if config == "nsvqa_1hop" else "test_held_out"
    flags = [f"--config={config}", f"--splits={split}", "--config.data.test_size=20", "--no_images"]
    for seed in (0, 1):
        command("generate", *flags, f"--config.seed={seed}", f"--output={tmp_path}/{seed}")
    answers = f"--predictions={tmp_path}/p.jsonl"
    command("evaluate", f"--benchmark={tmp_path}/0", answers)
    assert command("score", f"--benchmark={tmp_path}/0", answers)["accuracy"] == 1
    assert "another benchmark" in refusal("score", f"--benchmark={tmp_path}/1", answers)


def test_two_outputs_cannot_share_a_path_and_a_scene_encoder_has_no_questions(refusal, tmp_path):
    assert "share one path" in refusal(
        "evaluate", f"--report={tmp_path}/x", f"--predictions={tmp_path}/./x"
    )
    assert "no questions" in refusal("generate", "--config=scene_encoder", f"--output={tmp_path}/b")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_closed_pipe_is_quiet_and_a_full_disk_gets_one_message(tmp_path):
    asked = lines(tmp_path / "q.jsonl", {"question": QUESTION, "answer": 1, "prediction": 1})
    command = [
        sys.executable,
        "-m",
        "jaxvqa",
        "score",
        f"--questions={asked}",
        f"--predictions={asked}",
    ]
    reader, writer = os.pipe()
    os.close(reader)
    full = "error: cannot write the output: No space left on device\n"
    for output, expected in ((writer, (0, "")), (os.open("/dev/full", os.O_WRONLY), (2, full))):
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
        os.close(output)
        assert (done.returncode, done.stderr) == expected


def test_what_a_killed_writer_left_is_cleared_and_a_living_ones_is_not(tmp_path):
    from jaxvqa.storage.files import atomic_path, write_text

    script = "import os, sys; from jaxvqa.storage.files import atomic_path\n"
    script += "with atomic_path(sys.argv[1]) as folder: folder.mkdir(); os._exit(9)"
    subprocess.run([sys.executable, "-c", script, tmp_path / "bench"])
    assert len(list(tmp_path.iterdir())) == 1
    with atomic_path(tmp_path / "bench") as folder:
        folder.mkdir()
        write_text(tmp_path / "other", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bench", "other"]


@pytest.mark.parametrize("field", ["prediction", "image"])
def test_an_endless_line_is_refused_at_the_stated_limit(refusal, tmp_path, field):
    asked = lines(tmp_path / "q.jsonl", {"question": QUESTION, "answer": 1})
    long = lines(tmp_path / "p.jsonl", {"id": 0, "prediction": 1, field: "1 " * 8_500_000})
    assert "16,777,216" in refusal("score", f"--questions={asked}", f"--predictions={long}")
