import json

import pytest


@pytest.fixture(scope="module")
def bench(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared") / "bench"
    flags = ["--splits=test_1hop,test_2hop", "--config.data.test_size=60", "--no_images"]
    command("generate", "--config=nsvqa_2hop", f"--output={folder}", *flags)
    return folder


@pytest.fixture(scope="module")
def rows(bench):
    """Each question's record with its scene's objects, read without any of our code."""

    def read(kind, split):
        return json.loads((bench / kind / f"CLEVR_{split}_{kind}.json").read_text())[kind]

    return [
        question | {"objects": read("scenes", split)[question["image_index"]]["objects"]}
        for split in ("test_1hop", "test_2hop")
        for question in read("questions", split)
    ]


@pytest.fixture
def model(rows, tmp_path):
    def write(name, reply, keep=lambda row: True, keys=("split", "question_index")):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [
            {k: row[k] for k in keys} | {"prediction": reply(row)} for row in rows if keep(row)
        ]
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return write
