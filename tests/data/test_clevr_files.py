"""Question and scene files, in each way that people save them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxvqa.data.files.questions import question_to_json, read_questions, scene_of
from jaxvqa.data.files.scenes import read_scenes, write_scenes
from jaxvqa.errors import InputError
from jaxvqa.storage import json_records
from jaxvqa.storage.json_records import write_records
from jaxvqa.symbolic.programs import Node
from jaxvqa.symbolic.questions import Question
from jaxvqa.symbolic.scenes import Scene

PROGRAM = (Node("scene"), Node("filter_color", (0,), ("red",)), Node("count", (1,)))
QUESTIONS = [Question("How many are red?", 4, index, PROGRAM, 3) for index in (0, 1)]
CUBE = {"size": "small", "color": "red", "material": "metal", "shape": "cube"}


def records(name="function", values="value_inputs", red="red", **changes):
    program = [
        {name: "scene", "inputs": []},
        {name: "filter_color", "inputs": [0], values: [red]},
        {name: "count", "inputs": [1], values: []},
    ]
    record = {"question": "How many are red?", "image_index": 4, "program": program, "answer": 3}
    return [record | changes] * 2


SAVED = {
    "wrapped": json.dumps({"info": {"questions": 2}, "questions": records()}, indent=1),
    "info last": json.dumps({"questions": records(), "info": {}}),
    "bare list": json.dumps(records()),
    "JSON Lines": "".join(json.dumps(record) + "\n\n" for record in records()),
    "code fence": f"```json\n{json.dumps(records())}\n```\n",
    "generator's keys": json.dumps(records("type", "side_inputs")),
    "flat program": json.dumps(records(program="scene filter_color[red] count")),
    "numbers as text": json.dumps(records(answer=" 3 ", image_index="4")),
    "numbers with a point": json.dumps(records(answer=3.0, image_index=4.0)),
    "typed by hand": json.dumps(records(red=" Ｒｅｄ.", answer="3.")),
    "titled keys": json.dumps(
        [{key.replace("_", " ").title(): value for key, value in r.items()} for r in records()]
    ),
}


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "file.json").write_bytes(text.encode(encoding))
        return tmp_path / "file.json"

    return save


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_every_form_gives_the_clean_questions(save, form, encoding):
    assert read_questions(save(SAVED[form].replace("\n", "\r\n"), encoding)) == QUESTIONS


def test_what_is_written_is_read(tmp_path, save):
    write_records(tmp_path / "questions.json", "questions", map(question_to_json, QUESTIONS), {})
    assert read_questions(tmp_path / "questions.json") == QUESTIONS
    scenes = read_scenes(save([{"image_index": 2, "objects": [CUBE | {"3d_coords": [1, 2, 3]}]}]))
    write_scenes(tmp_path / "scenes.json", scenes.values(), {})
    assert read_scenes(tmp_path / "scenes.json") == scenes


def test_questions_need_neither_answer_nor_program(save):
    assert read_questions(save([{"question": "Why?", "image_index": 1}])) == [Question("Why?", 1)]


def test_scenes_in_any_order_and_spelling(save):
    shouted = {key: f"{value.upper()}." for key, value in CUBE.items()}
    saved = [{"image_index": "9", "objects": [shouted]}, {"image_index": 2, "objects": []}]
    scenes = read_scenes(save(saved))
    assert ([item.kind for item in scenes[9].objects], scenes[2].objects) == (
        [(*CUBE.values(),)],
        (),
    )


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)


@given(st.lists(JSON_VALUES, max_size=4), st.integers(1, 9))
def test_streaming_agrees_with_json_wherever_the_window_ends(tmp_path_factory, values, window):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    path.write_text(json.dumps({"info": values, "items": values}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_CHUNK", window)
        assert list(json_records.read_records(path, "items")) == values


def test_a_syntax_error_is_placed_as_json_places_it(save, monkeypatch):
    text = SAVED["wrapped"].replace('"answer": 3', '"answer" 3')
    with pytest.raises(json.JSONDecodeError) as expected:
        json.loads(text)
    monkeypatch.setattr(json_records, "_CHUNK", 16)
    place = f"line {expected.value.lineno}, column {expected.value.colno}:"
    with pytest.raises(InputError, match=place):
        read_questions(save(text))


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (read_questions, "", "empty"),
        (read_questions, {"questions": []}, "holds no questions"),
        (read_questions, {"scenes": []}, "expected questions, but this file holds scenes"),
        (read_questions, SAVED["bare list"][:-1], "cut off"),
        (read_questions, "question,answer", "expected a list or an object of questions"),
        (read_questions, [*records(), {"question": "Why?"}], "record 2: 'image_index' is missing"),
        (read_questions, records(image_index=1.5), "1.5, which is not a whole number"),
        (read_questions, records(program=[{"inputs": []}]), "record 0: program node 0 needs"),
        (read_scenes, [{"image_index": 1, "objects": []}] * 2, "scene 1: image_index 1 is used"),
        (read_scenes, [{"objects": [CUBE | {"shape": "cueb"}]}], "object 0: .*mean 'cube'"),
        (read_scenes, [{"objects": [CUBE | {"3d_coords": [0, 0, "n/a"]}]}], "not a finite number"),
    ],
)
def test_bad_files_are_named_with_record_and_cause(save, read, content, cause):
    with pytest.raises(InputError, match=f"file.json: .*{cause}"):
        read(save(content))


@pytest.mark.parametrize(
    ("field", "asked", "found"),
    [
        ("split", "val", "train"),
        ("image_filename", "CLEVR_test_1hop_000000.png", "images/CLEVR_test_3hop_000000.png"),
    ],
)
def test_the_scenes_of_another_split_are_noticed(field, asked, found):
    question, right = Question("Why?", 0, **{field: asked}), Scene((), **{field: asked})
    assert scene_of(question, {0: right}, "scenes.json") is right
    with pytest.raises(InputError, match=r"scenes.json: question 0 is about a .* scene, not a"):
        scene_of(question, {0: Scene((), **{field: found})}, "scenes.json")


def test_a_folder_with_a_file_for_each_scene_reads_as_one(tmp_path):
    item = {"size": "small", "color": "red", "material": "metal", "shape": "cube"}
    records = [{"image_index": index, "objects": [item] * index} for index in (2, 1)]
    (tmp_path / "all").write_text(json.dumps({"scenes": records}))
    for record in records:
        (tmp_path / f"CLEVR_new_{record['image_index']}.json").write_text(
            json.dumps(record, indent=2)
        )
    assert read_scenes(tmp_path) == read_scenes(tmp_path / "all")
    (tmp_path / "all").rename(tmp_path / "all.json")
    with pytest.raises(InputError, match="used twice"):
        read_scenes(tmp_path)


def test_a_control_character_within_quotes_is_invalid_json(tmp_path):
    (tmp_path / "q.json").write_text('[{"question": "How\0many?", "image_index": 0}]')
    with pytest.raises(InputError, match="control character"):
        read_questions(tmp_path / "q.json")
