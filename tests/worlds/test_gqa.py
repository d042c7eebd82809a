import json

import pytest

import jaxvqa
from jaxvqa.symbolic.programs import to_flat
from jaxvqa.worlds import wordnet
from jaxvqa.worlds.gqa import WORLD, vocabulary
from jaxvqa.worlds.gqa.likeness import FITS
from tests.gqa_files import QUESTIONS, question, street, write


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write(tmp_path_factory.mktemp("gqa"))


@pytest.mark.parametrize("at", range(len(QUESTIONS)), ids=[q["question"] for q in QUESTIONS])
def test_a_converted_program_gives_the_answer(files, at):
    example = list(jaxvqa.read_examples(*files))[at]
    assert jaxvqa.execute(example.question.program, example.scene) == QUESTIONS[at]["answer"]


def test_a_program_keeps_only_the_questions_own_words(files):
    flat = [" ".join(to_flat(q.program, WORLD)) for q in jaxvqa.read_questions(files[0], "gqa")]
    assert flat[0] == (
        "scene filter_name[man] unique relate[to_the_left_of] filter_name[car] unique query[color]"
    )
    assert "relate[wears]" in flat[1] and "filter_name[sofa]" in flat[3]


@pytest.mark.parametrize(
    ("own", "said", "fits"),
    [
        ("sofa", "furniture", True),
        ("women", "person", True),
        ("pizza", "food", True),
        ("airplane", "vehicles", True),
        ("okapi", "animal", True),
        ("bath tub", "bathtub", True),
        ("toaster", "person", False),
        ("lamp", "device", False),
        ("furniture", "sofa", False),
        ("glass", "glasses", False),
    ],
)
def test_what_a_name_covers(own, said, fits):
    assert (vocabulary.is_named(own, said) >= FITS) == fits


def test_words_that_training_lacked_have_types_and_plain_forms():
    assert vocabulary.types_of("crimson") == {"color"}
    assert vocabulary.types_of("corduroy") == {"material"}
    assert [*map(wordnet.singular, ["knives", "buses", "grass"])] == ["knife", "bus", "grass"]


def test_the_tools_take_gqas_files_with_no_flag(files, command, tmp_path):
    questions, graphs = (
        f"--{flag}={path}" for flag, path in zip(["questions", "scenes"], files, strict=True)
    )
    assert command("audit", questions, graphs)["agree"] == len(QUESTIONS)
    result = command("evaluate", questions, graphs, f"--predictions={tmp_path}/shipped.jsonl")
    assert (result["input"], result["answer_accuracy"]) == ("annotated scenes", 1)
    assert set(result["by_type"]) == {"query", "verify", "choose", "logical", "compare"}
    submission = [{"questionId": f"{at:08}", "prediction": "no"} for at in range(len(QUESTIONS))]
    (tmp_path / "no.json").write_text(json.dumps(submission[::-1]))
    models = command("compare", questions, tmp_path / "shipped.jsonl", tmp_path / "no.json")[
        "models"
    ]
    assert (models["shipped"]["accuracy"], models["no"]["correct"]) == (1, 4)


def test_a_near_match_is_doubted_and_reading_is_refused(files, command):
    asked = command("ask", f"--scenes={files[1]}", "What color is the van on the left?")
    assert (asked["answer"], asked["doubtful"]) == ("light blue", True)
    asked = command("ask", f"--scenes={files[1]}", "What does the sign say?")
    assert (asked["answer"], asked["doubtful"]) == (None, True)


def test_the_shipped_parser_copies_any_noun_and_adjective():
    parser = jaxvqa.Parser.load(world="gqa")
    (program,) = parser.parse(["Is there a mottled quokka behind the snow plow?"])
    assert " ".join(program) == (
        "scene filter_name[snow_plow] unique relate[behind] filter_name[quokka] "
        "filter_attr[mottled] exist"
    )
    with pytest.raises(jaxvqa.InputError, match="--world=clevr"):
        parser.parse(["How many cubes are there?"], world="clevr")


def test_bad_records_are_named(tmp_path, refusal):
    graph = street()
    graph["objects"]["12"]["relations"][0]["object"] = "99"
    questions, graphs = write(tmp_path, graphs={"7": graph})
    flags = f"--questions={questions}", f"--scenes={graphs}"
    assert "image 7: object 12: it is 'wearing' object 99" in refusal("evaluate", *flags)
    write(tmp_path, [QUESTIONS[0], question("Why?", "no", "select: man", "explain: why")])
    message = refusal("evaluate", *flags)
    assert "00000001" in message and "unknown operation 'explain'" in message


def test_no_scenes_are_generated(refusal, tmp_path):
    flags = ["--config=nsvqa_1hop", "--world=gqa", f"--output={tmp_path}/bench"]
    assert "cannot be generated" in refusal("generate", *flags)


def test_every_real_program_converts(real_data):
    examples = list(jaxvqa.read_examples(real_data / "gqa/programs.json"))
    assert len(examples) == 9911 and all(example.question.program for example in examples)
