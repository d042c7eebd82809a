import json
import re

import pytest

from jaxvqa import cli
from jaxvqa.audit.findings import SplitFiles, audit_files
from jaxvqa.audit.leaks import HeldOut
from jaxvqa.errors import InputError

RED = "scene filter_color[red] subtraction_set"
BLUE_CUBES = "filter_color[blue] filter_shape[cube] subtraction_set"
SPHERES = "filter_shape[sphere] subtraction_set"


def scene(index, *kinds, shift=0.0):
    objects = [
        {"size": "small", "material": "metal", "3d_coords": [x + shift, 0, 0.35]}
        | dict(zip(("color", "shape"), kind.split(), strict=True))
        for x, kind in enumerate(kinds)
    ]
    return {"image_index": index, "objects": objects}


def question(program, answer, image_index=0, text="How many objects are left?", **more):
    record = {"question": text, "image_index": image_index, "program": program, "answer": answer}
    return record | more


SCENES = [scene(0, "red cube", "red sphere", "blue sphere"), scene(1, "blue cube", "gray cube")]


@pytest.fixture
def save(tmp_path):
    def save(questions, scenes=SCENES, name="test"):
        paths = tmp_path / f"{name}_questions.json", tmp_path / f"{name}_scenes.json"
        for path, records in zip(paths, (questions, scenes), strict=True):
            path.write_text(json.dumps(records))
        return SplitFiles(*paths)

    return save


def test_every_question_gets_one_verdict_and_the_bad_ones_are_named(save):
    cyclic = [{"function": "count", "inputs": [0]}]
    report = audit_files(
        save(
            [
                question(f"{RED} count", "1"),
                question(f"{RED} count", 2),
                question(cyclic, 1),
                question("scene cuont", 1),
                question("scene unique query_color", "red"),
                question(None, 1),
                question("scene count", None, question_index=0),
            ]
        )
    )
    counts = [report[key] for key in ("agree", "disagree", "invalid", "no_program", "no_answer")]
    assert (counts, report["count"], report["duplicate_ids"]) == ([1, 1, 3, 1, 1], 7, [0])
    causes = {1: "says 2, but the program gives 1", 2: "cyclic", 3: "mean 'count'", 4: "found 3"}
    assert [problem["question_index"] for problem in report["problems"]] == list(causes)
    assert all(causes[each["question_index"]] in each["cause"] for each in report["problems"])


def test_the_profile_matches_a_count_by_hand(save):
    report = audit_files(
        save(
            [
                question(f"{RED} {SPHERES} count", 0),  # both hops matter
                question(f"{RED} {BLUE_CUBES} count", 1),  # the second is idle
                question(f"{RED} {BLUE_CUBES} count", 1, 1),  # the first is idle
                question(f"{RED} {SPHERES} count", 2, 1),  # both are idle
                question(f"{RED} count", 1),
            ]
        )
    )
    assert report["answers"] == {"0": 1, "1": 3, "2": 1}
    assert report["idle_hops"] == 4 / 9
    assert report["by_hops"]["2"]["questions_with_idle_hop"] == 3 / 4
    assert report["shortcuts"] == {
        "majority_by_type": 3 / 5,
        "majority": 3 / 5,
        "ignore_question": 1 / 5,
        "majority_by_scene_size": 3 / 5,
        "first_hop_only": 3 / 5,
    }
    assert report["leaks"]["shared_scenes"] is None


def test_scenes_leak_by_content_and_not_by_index(save):
    renumbered = scene(7, "red cube", "red sphere", "blue sphere", shift=1e-4)
    renumbered["objects"].reverse()
    moved = scene(1, "blue cube", "gray cube", shift=0.5)
    training = save([question(None, 1, 7), question(None, 1, 1)], [renumbered, moved], "train")
    leaks = audit_files(save([question(None, 1, 0), question(None, 1, 1)]), training)["leaks"]
    assert leaks["shared_scene_pairs"] == [{"image_index": 0, "training_image_index": 7}]


def test_one_file_may_hold_both_splits(save):
    questions = [question(None, 1, i, split=s) for i, s in [(0, "train"), (1, "val"), (0, "val")]]
    assert audit_files(save(questions))["leaks"]["shared_scenes"] == 1


@pytest.mark.parametrize(("of", "leaked"), [("questions", [0, 1, 2, 3]), ("scenes", [4])])
def test_held_out_combinations_are_found_under_any_wording(save, of, leaked):
    training = [
        question(None, 1, 1, "Remove all RED  shiny Blocks."),
        question("scene filter_shape[cube] filter_color[red] count", 0, 1),
        question("scene remove[red,cube] count", 2, 1),
        question(None, 1, 1, "Is the red cube large?"),
        question(f"{RED} filter_shape[cube] count", 0, 0, "Remove red balls, cubes. Red? Cubes!"),
    ]
    tested = save([question(None, 1, 0, "Count the red cubes."), question(None, 1, 1)])
    held_out = HeldOut.parse(["Red blocks"], of)
    leaks = audit_files(tested, save(training, name="train"), held_out)["leaks"]
    assert (leaks["held_out_in_training_ids"], leaks["held_out_in_other"]) == (leaked, 1)


@pytest.mark.parametrize(("words", "cause"), [("red cueb", "'cube'"), ("red blue", "no object")])
def test_a_mistyped_combination(words, cause):
    with pytest.raises(InputError, match=cause):
        HeldOut.parse([words])


def test_the_command(save, capsys):
    files = save([question(f"{RED} count", 1), question(f"{RED} count", 5)])
    command = ["audit", f"--questions={files.questions}", f"--scenes={files.scenes}"]
    assert cli.main([*command, f"--train_questions={files.questions}", "--held_out=red"]) == 0
    report = capsys.readouterr().out
    assert "1 agree, 1 disagree, 0 invalid\n  question 1 (disagree)" in report
    assert "scenes shared with training: 1 (0)" in report
    assert re.search(r"training questions with what is held out .*: 2 of 2 \(0, 1\)", report)

    save([question("scene count", 3), question("scene count", 3, 9)])
    assert cli.main([*command, "--json"]) == 2
    output = capsys.readouterr()
    assert not output.out
    assert "scenes.json: question 1 is about image_index 9, which is missing" in output.err


def test_real_questions(real_data):
    scenes = real_data / "clevr" / "scenes" / "CLEVR_val_scenes.json"
    reports = {
        path.stem: audit_files(SplitFiles(path, scenes))
        for path in (real_data / "questions").glob("*.json")
    }
    assert sum(report["agree"] for report in reports.values()) == 4023
    problems = [(name, p) for name, report in reports.items() for p in report["problems"]]
    assert [(name, p["question_index"], p["verdict"]) for name, p in problems] == [
        ("clevr_math_generated", 8, "invalid")
    ]


def test_clevrs_generator_leaves_a_needless_relation_in_a_quarter_of_its_questions(real_data):
    files = SplitFiles(
        real_data / "questions/clevr_generated.json",
        real_data / "clevr/scenes/CLEVR_val_scenes.json",
    )
    found = audit_files(files, files, HeldOut.parse(["union > same_*", "intersect > same_*"]))
    assert found["questions_with_needless_relation"] == pytest.approx(0.24, abs=0.005)
    assert found["majority_of_type"]["equal_color"] == pytest.approx(0.55, abs=0.01)
    assert found["leaks"]["held_out_in_training"] == 0  # the gap that CLOSURE tests
    assert found["sentences_seen_in_training"] == 1
    assert found["divergence"] == pytest.approx({"atoms": 0, "compounds": 0}, abs=1e-9)
    assert audit_files(files, files, HeldOut.parse(["union > relate"]))["leaks"][
        "held_out_in_training"
    ]


def test_without_scenes_answers_and_programs_are_described(save):
    tested = [
        question(f"{RED} count", 1, 0, type="easy"),
        question(f"{RED} {SPHERES} count", 1, 1, type="hard"),
        question(f"{RED} {SPHERES} count", 2, 1, type="hard"),
        question("scene filter_shape[red] count", 1, 2, type="hard"),
    ]
    training = save([question(f"{RED} count", 3, 1)], name="train")
    report = audit_files(SplitFiles(save(tested).questions), SplitFiles(training.questions))
    assert (report["no_scene"], report["invalid"], report["agree"]) == (3, 1, 0)
    assert report["by_type"] == {
        "easy": {"count": 1, "majority": 1},
        "hard": {"count": 3, "majority": 2 / 3},
    }
    assert report["programs"]["lengths"] == {"3": 1, "5": 2}
    assert report["programs"]["depths"] == {"1": 1, "2": 2}
    assert report["programs"]["operators"]["subtraction_set"] == 5
    assert report["unseen_atoms"] == ["filter_shape[red]", "filter_shape[sphere]"]
    assert report["programs_seen_in_training"] == 1 / 3
    known = {name: value for name, value in report["shortcuts"].items() if value is not None}
    assert known == {"majority": 3 / 4, "majority_by_type": 2 / 3}
    assert report["leaks"]["shared_scene_pairs"] == [{"image_index": 1, "training_image_index": 1}]


def test_without_scenes_a_name_outranks_an_index(save):
    def files(name, *images):
        questions = [question(None, 1, index, image_filename=file) for index, file in images]
        return SplitFiles(save(questions, name=name).questions)

    tested, training = (
        files("a", (0, "x.png"), (1, "y.png")),
        files("b", (0, "z.png"), (5, "y.png")),
    )
    leaks = audit_files(tested, training)["leaks"]
    assert leaks["shared_scene_pairs"] == [{"image_index": 1, "training_image_index": 5}]
    with pytest.raises(InputError, match="without --scenes"):
        audit_files(tested, training, HeldOut.parse(["red"], "scenes"))


def test_gqa_with_and_without_scene_graphs(real_data, command):
    folder = real_data / "gqa"
    report = command(
        "audit",
        f"--questions={folder}/val_questions.json",
        f"--scenes={folder}/val_sceneGraphs.json",
        f"--train_questions={folder}/val_questions.json",
    )
    records = json.loads((folder / "val_questions.json").read_text()).values()
    assert report["no_program"] == len(records)
    assert report["answers"]["yes"] == sum(each["answer"] == "yes" for each in records)
    assert report["leaks"]["shared_scenes"] == len({each["imageId"] for each in records})
