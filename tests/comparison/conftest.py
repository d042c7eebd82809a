import json
import os

import numpy as np
import pytest
import scipy.special

from jaxvqa.comparison.estimates import Outcomes


@pytest.fixture(scope="session")
def bench(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared") / "bench"
    flags = ["--splits=test_1hop,test_2hop", "--config.data.test_size=60", "--no_images"]
    command("generate", "--config=nsvqa_2hop", f"--output={folder}", *flags)
    return folder


@pytest.fixture(scope="session")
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


class Simulation:
    """A probit model, whose true accuracy is known whatever the effects of scenes and seeds."""

    draws = int(os.environ.get("JAXVQA_DRAWS", 200))
    slack = 3 * (0.05 * 0.95 / draws) ** 0.5  # three standard errors of a simulated 5% or 95%

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def world(self, scenes, questions_each, scene_spread):
        self.scenes, self.scene_spread = np.repeat(np.arange(scenes), questions_each), scene_spread
        self.difficulty = scene_spread * self.rng.normal(size=scenes)[self.scenes]
        return self

    def answer(self, accuracy, seeds, seed_spread):
        """Half of a question's own noise is the same for all of a model's seeds."""
        normal, count = self.rng.normal, len(self.scenes)
        noise = (normal(size=count) + normal(size=(seeds, count))) / 2**0.5
        effects = self.difficulty + seed_spread * normal(size=(seeds, 1)) + noise
        spread = np.linalg.norm([1, self.scene_spread, seed_spread])
        return Outcomes(effects < scipy.special.ndtri(accuracy) * spread, self.scenes)


@pytest.fixture
def simulation():
    return Simulation()
