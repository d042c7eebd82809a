import datetime
import itertools
import json
import random
import re
import shlex
from collections import Counter
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

import jaxvqa
from jaxvqa import cli

SPLITS = ("train", "val", "test_iid", "test_held_out")
COLORS, SHAPES = ("red", "blue", "gray"), ("cube", "sphere")


def question(index, rng):
    """Its text shows what its program does, so that the tests need not read programs."""
    hops = [(rng.choice(COLORS), rng.choice(SHAPES)) for _ in range(rng.randint(1, 3))]
    last = rng.choice(["count", "exist"])
    removals = (f"filter_color[{c}] filter_shape[{s}] subtraction_set" for c, s in hops)
    return {
        "id": f"q{index:04d}",
        "question": " ".join(f"Remove the {c} {s}s." for c, s in hops) + f" {last}?",
        "program": f"scene {' '.join(removals)} {last}",
        "answer": "1" if last == "count" else "yes",
        "image_index": index // 6,
        "split": "val",
        "type": f"my {last}",
        "Notes": {"by": ["me", index]},
    }


def questions(count=240):
    rng = random.Random(0)
    return [question(index, rng) for index in range(count)]


def written(folder):
    paths = (Path(folder, f"questions/CLEVR_{name}_questions.json") for name in SPLITS)
    return dict(zip(SPLITS, (json.loads(p.read_text())["questions"] for p in paths), strict=True))


def images_of(records):
    return {record["image_index"] for record in records}


def assert_images_apart(splits):
    tests = splits["test_iid"] + splits["test_held_out"]
    for one, other in itertools.combinations([splits["train"], splits["val"], tests], 2):
        assert not images_of(one) & images_of(other)


@pytest.fixture
def words(tmp_path, monkeypatch):
    """The command that splits some records into the folder `out`."""
    monkeypatch.chdir(tmp_path)

    def words(records, *flags):
        Path("q.json").write_text(json.dumps(records))
        return ["split", "--questions=q.json", "--output=out", *flags]

    return words


@pytest.mark.parametrize(
    ("patterns", "text"),
    [
        (["red cube"], "red cube"),
        (["depth >= 3"], "Remove.*Remove.*Remove"),
        (["length > 4"], "Remove.*Remove"),
        (["red > blue", "gray cube & exist"], "blue.*red|gray cube.*exist"),
    ],
)
def test_every_question_goes_where_its_text_and_image_say(words, command, patterns, text):
    given = questions()
    result = command(*words(given, *(f"--held_out={each}" for each in patterns)))
    splits = written("out")
    assert_images_apart(splits)
    tested = images_of(splits["test_iid"] + splits["test_held_out"])
    held_out = [each for each in given if re.search(text, each["question"])]
    expected = [each["id"] for each in held_out if each["image_index"] in tested]
    assert [each["id"] for each in splits["test_held_out"]] == expected
    familiar = sorted(each["id"] for name in SPLITS[:3] for each in splits[name])
    assert familiar == [each["id"] for each in given if each not in held_out]
    assert +Counter(result["left_out"]) == {"shared_image": len(held_out) - len(expected)}
    assert 8 <= len(tested) <= 8 + len(patterns)
    assert jaxvqa.BenchmarkFolder("out").held_out == (patterns, "questions")
    for name, report in command("audit", "--benchmark=out")["splits"].items():
        assert result["divergence"][name] == pytest.approx(report["divergence"])
        assert report["leaks"]["shared_scenes"] == report["leaks"]["held_out_in_training"] == 0


def test_the_seed_decides_and_training_is_shuffled(words, command):
    def run(output, seed):
        command(*words(questions(), "--divergent", f"--seed={seed}", f"--output={output}"))
        return written(output)

    first = run("a", 0)
    assert first == run("b", 0) != run("c", 1)
    assert first["train"] != sorted(first["train"], key=lambda each: each["id"])


def test_a_question_with_an_atom_that_training_lacks_is_left_out(words, command):
    given = questions()
    for image in range(40):
        program = f"scene filter_shape[cube] subtract_objects[{image}] count"
        given.append(given[0] | {"program": program, "image_index": image, "id": "rare"})
    result = command(*words(given, "--held_out=red cube"))
    kept = {name: sum(q["id"] == "rare" for q in each) for name, each in written("out").items()}
    assert kept == {"train": 28, "val": 0, "test_iid": 0, "test_held_out": 0}
    assert result["left_out"]["unseen_atom"] == 12


@pytest.mark.parametrize("seed", range(3))
def test_a_pattern_on_one_image_is_tested(words, command, seed):
    given = questions()
    given[7]["program"] = "scene filter_color[red] filter_color[red] count"
    flags = [
        "--held_out=depth >= 3",
        "--held_out=red > red & length >= 3 & count",
        f"--seed={seed}",
    ]
    for each in given[:7] + given[8:]:
        each["program"] = each["program"].replace("red", "gray", each["program"].count("red") - 1)
    command(*words(given, *flags))
    assert "q0007" in [each["id"] for each in written("out")["test_held_out"]]


def test_one_picture_under_several_indices_stays_on_one_side(words, command):
    given = [
        each | {"image_index": at, "image_filename": f"{each['image_index']}_x.png"}
        for at, each in enumerate(questions())
    ]
    command(*words(given, "--held_out=red cube"))
    train, *others = ({q["image_filename"] for q in each} for each in written("out").values())
    assert not train & set.union(*others)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--held_out=red cube", "--held_out=union"], "'union' matches none of the 240"),
        (["--held_out=red cube", "--held_out=hop"], "'hop' matches every program"),
        (
            ["--held_out=gray cube", "--held_out=red"],
            r"'red' leaves.*filter_color\[red\].*every use",
        ),
        (["--held_out=count", "--held_out=exist"], r"train would be empty.*'count' matches \d+"),
        (["--held_out=red cbue"], "'red cbue'.*did you mean 'cube'"),
        (["--held_out=red cube", "--test_share=0.9"], "add up to less than 1"),
        (["--held_out=red cube", "--test_share=0.89"], "40 images are too few"),
        (["--held_out=red cube", "--images=."], "is missing"),
    ],
)
def test_a_split_that_cannot_be_made_says_why_and_leaves_nothing(words, refusal, flags, message):
    assert re.search(message, refusal(*words(questions(), *flags)))
    assert [path.name for path in Path().iterdir()] == ["q.json"]


def test_unusable_questions_are_counted_or_refused(words, command, refusal, capsys):
    given = questions()
    same = [each | {"program": given[0]["program"]} for each in given]
    assert "too few differ" in refusal(*words(same, "--divergent"))
    bare = [each | {"program": None} for each in given]
    assert "(no program: 240)" in refusal(*words(bare, "--divergent"))
    given[3]["program"] = "scene cuont"
    assert "record 3: unknown operator 'cuont'" in refusal(*words(given, "--divergent"))
    given[3]["program"], given[4]["program"] = "scene filter_shape[red] count", None
    given[5]["answer"] = None
    result = command(*words(given, "--held_out=red cube"))
    assert "ill-typed programs are left out (3)" in capsys.readouterr().err
    assert [result["left_out"][k] for k in ("ill_typed", "no_program", "no_answer")] == [1, 1, 1]
    assert sum(map(len, written("out").values())) + sum(result["left_out"].values()) == 240


def test_fields_survive_and_repeated_indices_are_replaced(words, command):
    given = [each | {"question_index": at % 100} for at, each in enumerate(questions())]
    command(*words(given, "--held_out=red cube"))
    by_id, splits = {each["id"]: each for each in given}, written("out")
    for name, records in splits.items():
        for record in records:
            assert record["split"] == name
            own = by_id[record["id"]]
            assert {key: record.get(f"original_{key}", record[key]) for key in own} == own
    indices = [each["question_index"] for records in splits.values() for each in records]
    assert len(set(indices)) == len(indices)
    example = next(jaxvqa.BenchmarkFolder("out").examples("train"))
    assert (example.scene, example.question.id) == (None, splits["train"][0]["id"])
    assert example.question.type == splits["train"][0]["type"]


def test_a_workbook_with_dates(words, command):
    book, columns = openpyxl.Workbook(), ["question", "program", "answer", "image_index"]
    book.active.append([*columns, "written"])
    for each in questions():
        book.active.append([*map(each.get, columns), datetime.date(2024, 1, 2)])
    book.save("q.xlsx")
    command(*words([], "--held_out=red cube", "--questions=q.xlsx"))
    assert written("out")["val"][0]["written"].startswith("2024-01-02")


@pytest.mark.parametrize(("layout", "with_scenes"), [("clevr", True), ("parquet", False)])
def test_scenes_and_images_follow_their_questions(words, command, capsys, layout, with_scenes):
    cube = {"size": "small", "color": "red", "material": "metal", "shape": "cube"}
    scenes = [
        {"image_index": i, "split": "val", "objects": [cube] * i, "own": i} for i in range(40)
    ]
    Path("s.json").write_text(json.dumps(scenes))
    Path("pictures").mkdir()
    for index in range(40):
        Image.new("L", (2, 2), index).save(f"pictures/shot_{index}.png")
    flags = ["--held_out=red cube", "--images=pictures", f"--format={layout}"]
    assert cli.main(words(questions(), *flags, *(["--scenes=s.json"] if with_scenes else []))) == 0
    assert re.search(r"about an image of train or val +\d+", capsys.readouterr().out)
    folder, replies = jaxvqa.BenchmarkFolder("out"), []
    for name in SPLITS:
        assert (folder.has_scenes(name), folder.has_images(name)) == (with_scenes, True)
        for example in folder.examples(name, images=True):
            index = example.question.image_index
            assert example.image == Path(f"pictures/shot_{index}.png").read_bytes()
            if with_scenes:
                assert len(example.scene.objects) == example.scene.extra["own"] == index
            if name.startswith("test"):
                replies.append({"split": name, "id": example.question.id, "prediction": "yes"})
    Path("p.json").write_text(json.dumps(replies))
    scored = command("score", "--benchmark=out", "--predictions=p.json")
    assert [scored["by_type"][name]["accuracy"] for name in ("my count", "my exist")] == [0, 1]


def chernoff(train, test, alpha):
    train, test = ({k: n / each.total() for k, n in each.items()} for each in (train, test))
    return sum(train.get(key, 0) ** alpha * share ** (1 - alpha) for key, share in test.items())


def test_the_search_finds_a_division_with_no_compound_in_common(words, command):
    """Of these 36 descriptions, a third can be held out so that each word stays as common."""
    sizes = ("", "filter_size[small]", "filter_size[large]")
    materials = ("", "filter_material[metal]", "filter_material[rubber]")
    kinds = list(itertools.product(sizes, materials, COLORS[:2], SHAPES))
    given = [
        {"question": "How many?", "answer": 1, "image_index": at // 8}
        | {"program": f"scene {size} {material} filter_color[{color}] filter_shape[{shape}] count"}
        for at, (size, material, color, shape) in enumerate(kinds * 22)
    ]
    result = command(*words(given, "--divergent"))
    splits = written("out")
    assert_images_apart(splits)
    train, test = ([each["program"] for each in splits[name]] for name in SPLITS[::3])
    assert not set(train) & set(test)
    atoms = (Counter(t for p in each for t in p.split()[1:]) for each in (train, test))
    found = result["divergence"]
    assert found["test_held_out"]["atoms"] == pytest.approx(1 - chernoff(*atoms, 0.5))
    assert found["test_held_out"]["atoms"] < 0.02
    assert found["test_held_out"]["compounds"] == 1
    assert found["test_iid"]["compounds"] < 0.05


def test_the_manuals_commands_on_clevr(real_data, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("CLEVR_val_questions.json").symlink_to(real_data / "questions/clevr_generated.json")
    Path("CLEVR_val_scenes.json").symlink_to(real_data / "clevr/scenes/CLEVR_val_scenes.json")
    page = (Path(__file__).parents[3] / "docs/splits.md").read_text()
    block = re.search(r"```sh\n(jaxvqa split.*?)```", page, re.DOTALL)[1].replace("\\\n", "")
    _, audited = (command(*shlex.split(line)[1:]) for line in block.splitlines())
    assert all(each["agree"] == each["count"] for each in audited["splits"].values())
    splits = written("deep")
    assert_images_apart(splits)

    def depth(program, at=-1):
        below = max((depth(program, each) for each in program[at]["inputs"]), default=0)
        return below + program[at]["type"].startswith(("relate", "same_"))

    depths = [{depth(each["program"]) for each in splits[name]} for name in SPLITS]
    assert depths == [{0, 1, 2}] * 3 + [{3}]


def test_gqa_keeps_its_records_and_tests_no_new_word(real_data, words, command):
    records = json.loads((real_data / "gqa/programs.json").read_text())
    given = dict(itertools.islice(records.items(), 1500))
    result = command(*words(given, "--held_out=length >= 5"))
    splits, folder = written("out"), jaxvqa.BenchmarkFolder("out")
    assert_images_apart(splits)
    assert all(given[q["id"]].items() <= q.items() for each in splits.values() for q in each)
    train, *others = (
        {(n["function"], *n["value_inputs"]) for q in each for n in q["program"]}
        for each in splits.values()
    )
    assert set.union(*others) <= train
    assert result["left_out"]["unseen_atom"] > 0
    example = next(folder.examples("test_held_out"))
    assert (example.world.name, example.question.id) == ("gqa", splits["test_held_out"][0]["id"])
    types = command("audit", "--benchmark=out", "--split=train")["splits"]["train"]["by_type"]
    assert set(types) == {"choose", "compare", "logical", "query", "verify"}
