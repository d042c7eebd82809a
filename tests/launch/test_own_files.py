"""`train`, `evaluate` and `ask` on a user's files."""

import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from data_pipelines import picture
from jaxvqa import read_scenes
from jaxvqa.data.images import encode_png, read_image

pytestmark = pytest.mark.slow

OBJECTS = [
    ("large", "blue", "metal", "cube", [-2, -1.5, 0.7]),
    ("small", "red", "rubber", "sphere", [2, -1, 0.35]),
    ("large", "yellow", "rubber", "cylinder", [0.5, 2, 0.7]),
]
QUESTION = "Remove all blue cubes. Remove all spheres. How many objects are left?"
PROGRAM = ["scene", "filter_color[blue]", "filter_shape[cube]", "subtraction_set"]
PROGRAM += ["filter_shape[sphere]", "subtraction_set", "count"]


@pytest.fixture
def scenes(tmp_path):
    keys = ("size", "color", "material", "shape", "3d_coords")
    objects = [dict(zip(keys, item, strict=True)) for item in OBJECTS]
    path = tmp_path / "scenes.json"
    path.write_text(
        json.dumps([{"image_index": i, "objects": objects[i % 2 :]} for i in range(40)])
    )
    return path


@pytest.fixture
def questions(tmp_path):
    def write(*records):
        path = tmp_path / "questions.json"
        path.write_text(json.dumps([{"question": QUESTION, "image_index": 0} | r for r in records]))
        return f"--questions={path}"

    return write


@pytest.mark.parametrize(
    "text", [QUESTION, QUESTION.upper(), "\t" + QUESTION.replace(" ", "\xa0 ")]
)
def test_ask_gives_the_answer_the_program_and_each_hop(command, scenes, text):
    result = command("ask", f"--scenes={scenes}", "--image_index=0", text)
    assert (result["answer"], result["program"]) == (1, PROGRAM)
    assert [hop["remaining"] for hop in result["hops"]] == [[1, 2], [2]]


def test_ask_names_an_unseen_word_and_says_when_there_is_no_single_answer(command, scenes, capsys):
    text = "Kindly add 2 cubes. Remove all metal things. How many objects are left?"
    result = command("ask", f"--scenes={scenes}", "--image_index=0", text)
    assert "warning: the parser has never seen 'kindly'" in capsys.readouterr().err
    assert result["answer"] is None
    assert "ambiguous" in result["error"]


def test_ask_and_evaluate_read_images_without_tensorflow(scenes, questions, tmp_path, command):
    image, drawing = tmp_path / "images" / "photo_000.png", tmp_path / "trace.png"
    image.parent.mkdir()
    image.write_bytes(encode_png(picture(read_scenes(scenes)[0])))
    script = "import sys, jaxvqa.cli as c; c.main(); sys.exit('tensorflow' in sys.modules)"
    flags = ["ask", f"--image={image}", f"--picture={drawing}", "--json", QUESTION]
    asked = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, check=True)
    assert json.loads(asked.stdout)["answer"] == 1
    assert read_image(drawing).std() > 0
    result = command("evaluate", questions({"answer": "1"}), f"--images={image.parent}")
    assert (result["input"], result["answer_accuracy"]) == ("pixels", 1.0)


def test_questions_without_answers_get_predictions(command, scenes, questions, tmp_path):
    output = tmp_path / "predictions.jsonl"
    asked = questions({"question_index": 7}, {"question": "Subtract 3 cubes. How many exist?"})
    result = command("evaluate", asked, f"--scenes={scenes}", f"--predictions={output}")
    first, second = map(json.loads, output.read_text().splitlines())
    assert first.pop("confidence") > 0.9
    assert first.pop("question").startswith("Remove all blue cubes.")
    assert first == {"question_index": 7, "answer": 1, "program": PROGRAM, "doubtful": False}
    assert second["answer"] is None
    assert "cannot subtract 3" in second["error"]
    assert (result["answer_accuracy"], result["failed_programs"]) == (None, 0.5)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"image_index": 99}, "question 1 is about image_index 99, which is missing"),
        ({"program": [{"type": "sene"}]}, "question 1: node 0: unknown operator 'sene'"),
        ({"program": [{"type": "count", "inputs": [0]}]}, "cyclic"),
        ({"question": "cubes " * 3000}, "1 to 2500 words"),
    ],
)
def test_a_bad_record_is_named_and_the_output_is_untouched(
    refusal, scenes, questions, tmp_path, record, message
):
    output = tmp_path / "predictions.jsonl"
    output.write_text("earlier")
    flags = [questions({}, record), f"--scenes={scenes}", f"--predictions={output}"]
    assert message in refusal("evaluate", *flags)
    assert output.read_text() == "earlier"


def test_an_output_never_replaces_an_input(refusal, scenes, questions):
    flags = [questions({}), f"--scenes={scenes}", f"--predictions={scenes}"]
    assert "would overwrite an input" in refusal("evaluate", *flags)


def test_the_report_sorts_examples_and_keeps_text_as_text(command, scenes, questions, tmp_path):
    shorter = [*PROGRAM[:2], *PROGRAM[3:]]  # all blue things: on this scene, the same
    asked = questions(
        {"answer": 1, "program": PROGRAM},
        {"answer": 1, "program": shorter},
        {"answer": 5, "question": QUESTION + "<script>$x</script>"},
    )
    command("evaluate", asked, f"--scenes={scenes}", f"--report={tmp_path / 'report.html'}")
    tags, page = [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.feed((tmp_path / "report.html").read_text())
    assert [a["class"] for tag, a in tags if tag == "article"] == ["right", "lucky", "wrong"]
    assert [a["src"][:5] for _, a in tags if "src" in a] == ["data:"] * 3
    assert "script" not in {tag for tag, _ in tags}


def test_train_learns_another_language_from_files(command, scenes, questions, tmp_path):
    colours = {"bleus": "blue", "rouges": "red", "jaunes": "yellow"}
    asked = questions(
        *(
            {
                "question": f"Ôtez les objets {word}. Combien en reste-t-il ?",
                "image_index": index,
                "program": ["scene", f"filter_color[{colour}]", "subtraction_set", "count"],
                "answer": 2 - (index % 2 and colour != "blue"),
            }
            for index in range(40)
            for word, colour in colours.items()
        )
    )
    workdir = f"--workdir={tmp_path / 'run'}"
    results = command("train", "--config=recursive_1hop", workdir, asked, f"--scenes={scenes}")
    assert command("evaluate", workdir)["splits"] == results["splits"]
    assert results["splits"]["test"]["count"] == 12
    text = "Ôtez les objets bleus. Ôtez les objets jaunes. Combien en reste-t-il ?"
    assert command("ask", workdir, f"--scenes={scenes}", "--image_index=0", text)["answer"] == 1


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.model.widht=3", "did you mean 'model.width'"),
        ("--config.seed=one", "takes int values"),
        ("--config=nsvqa_3hops", "did you mean '3hop'"),
        ("--config=sweep_paper", "jaxvqa reproduce"),
    ],
)
def test_a_mistyped_config_is_refused_before_any_work(refusal, tmp_path, flag, message):
    assert message in refusal("train", "--config=nsvqa_3hop", f"--workdir={tmp_path / 'w'}", flag)
    assert not (tmp_path / "w").exists()


def test_the_shipped_parser_answers_real_questions(command, real_data):
    scenes = f"--scenes={real_data / 'clevr/scenes/CLEVR_val_scenes.json'}"
    least = {"clevr_math_generated": 0.99, "authors_remove": 1, "authors_subtraction_set": 1}
    for name, accuracy in least.items():
        result = command("evaluate", f"--questions={real_data}/questions/{name}.json", scenes)
        assert result["answer_accuracy"] >= accuracy
