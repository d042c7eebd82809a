"""A file gets its true score or a refusal that names a flag, and with that flag its true score."""

import gzip
import json
import random
import re

import pandas as pd
import pytest

from jaxvqa import InputError, read_questions, score_files

TRUTHS = [4, 6, 8]
QUESTIONS = [
    {"question_index": n, "image_index": n, "question": "How many things are left?", "answer": a}
    for n, a in enumerate(TRUTHS)
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def run(tmp_path):
    def run(name, text, questions=QUESTIONS, **options):
        (tmp_path / "q.jsonl").write_text(lines(questions))
        (tmp_path / name).write_text(text)
        return score_files(tmp_path / "q.jsonl", tmp_path / name, **options)

    return run


TOP_K = "\"[{{'score': 0.2, 'answer': '1'}}, {{'score': 0.8, 'answer': '{}'}}]\""
RIGHT = {
    "index.csv": ",question_index,prediction\n0,0,4\n1,1,6\n2,2,8\n",
    "unnamed.csv": ",prediction\n0,4\n1,6\n2,8\n",
    "images.csv": "image_index,prediction\n1,6\n2,8\n0,4\n",
    "counted.csv": "custom_id,prediction\nask-1,4\nask-2,6\nask-3,8\n",
    "from_zero.csv": "custom_id,prediction\nask-2,8\nask-0,4\nask-1,6\n",
    "from_one.csv": "custom_id,prediction\n3,8\n1,4\n2,6\n",
    "padded.csv": "id,prediction\n002,8\n000,4\n001,6\n",
    "measured.csv": "seconds,model,prediction\n0.31,a,4\n0.12,a,6\n0.25,a,8\n",
    "instructed.csv": "prompt,prediction\nBe brief.,4\nBe brief.,6\nBe brief.,8\n",
    "pairs.csv": "0,1\n2,8\n0,4\n1,6\n",
    "list.txt": "1. 4\n2. 6\n3. 8\n",
    "colons.txt": "2: 8\n0: 4\n1: 6\n",
    "sentences.txt": "4. One went.\n6. None went.\n8. Two went.\n",
    "numpy.txt": "4.000000e+00\n6.000000e+00\n8.000000e+00\n",
    "top.csv": "prediction\n" + "\n".join(map(TOP_K.format, TRUTHS)),
    "letters.csv": "A,B,C,prediction\n4,5,6,A\n4,5,6,(c)\n8,9,7,The answer is A.\n",
    "ours.jsonl": lines({"answer": a, "program": ["scene"], "confidence": 1} for a in TRUTHS),
}
AMBIGUOUS = {
    "question_index,answer,mine\n0,4,4\n1,6,1\n2,8,1\n": ({"answer_column": "mine"}, 1),
    "prediction,response\n4,4\n6,6\n8,0\n": ({"answer_column": "response"}, 2),
    "question_index,answer,solution\n0,4,4\n1,6,1\n": ({"answer_column": "solution"}, 1),
    "sample_id,prediction\n2,8\n0,4\n1,6\n": ({"id_column": "sample_id"}, 3),
    ",prediction\n1,6\n2,8\n0,4\n": ({"id_column": "unnamed_0"}, 3),
    "uid,prediction\n2,8\n0,4\n1,6\n": ({"id_column": "uid"}, 3),
    "row,prediction\n2,8\n0,4\n1,6\n": ({"id_column": "row"}, 3),
    "sample_id,prediction\nask-2,4\nask-0,6\nask-1,8\n": ({"id_column": "order"}, 3),
    "custom_id,prediction\nask-2,8\nask-1,6\n": ({"id_column": "custom_id"}, 2),
    "id,prediction\n01,4\n02,6\n03,8\n": ({"id_column": "order"}, 3),
    "ticket,prediction\nf3,4\nc9,6\naa,8\n": ({"id_column": "order"}, 3),
    "uid,prediction\n0,4\n2,6\n": ({"id_column": "order"}, 2),
    "id,prediction\n1,4\n2,6\n3,8\n": ({"id_column": "order"}, 3),
    "id,prediction\na,4\nb,6\nc,8\n": ({"id_column": "order"}, 3),
    "index,id,prediction\n0,2,8\n1,0,4\n2,1,6\n": ({"id_column": "id"}, 3),
    "split,id,prediction\na,0,1\nb,0,4\nb,1,6\n": ({"split": "b"}, 2),
    "question,prediction\nIs it red?,4\nIs it red?,6\n": ({"id_column": "order"}, 2),
}


@pytest.mark.parametrize("name", RIGHT)
def test_files_with_one_reading(run, name):
    report = run(name, RIGHT[name]).to_json()
    assert (report["accuracy"], report["mismatched"], report["duplicate"]) == (1, 0, 0)


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_files_with_two_readings(run, text):
    options, correct = AMBIGUOUS[text]
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        run("p.csv", text)
    assert run("p.csv", text, **options).accuracy.correct == correct


@pytest.mark.parametrize("options", [{}, {"id_column": "Sample"}])
@pytest.mark.parametrize("names", [["c d.png", "a.png", "b.png"], [2, 0, 1]])
def test_a_column_that_both_files_have_joins_them_whatever_its_name(run, names, options):
    questions = [q | {"sample": name} for q, name in zip(QUESTIONS, names, strict=True)]
    rows = [{"sample": q["sample"], "prediction": q["answer"]} for q in questions[::-1]]
    assert run("p.jsonl", lines(rows), questions, **options).accuracy.correct == 3


def test_order_is_refused_where_a_repeating_or_nested_column_contradicts_it(run):
    questions = [q | {"page": page} for q, page in zip(QUESTIONS, "aab", strict=True)]
    for others in ([{"page": page} for page in "baa"], [{"meta": {"uid": n}} for n in (2, 0, 1)]):
        with pytest.raises(InputError, match="--id_column"):
            run("p.jsonl", lines(row | {"prediction": 4} for row in others), questions)


def test_only_the_questions_own_split_counts(run):
    questions = [question | {"split": "test_3hop"} for question in QUESTIONS]
    rows = [{"split": "test_1hop", "question_index": n, "answer": 1} for n in range(3)]
    with pytest.raises(InputError, match="--split"):
        run("p.jsonl", lines(rows), questions)
    rows += [{"split": "test_3hop", "question_index": n, "answer": TRUTHS[n]} for n in range(3)]
    score = run("p.jsonl", lines(rows), questions)
    assert (score.accuracy.value, score.other_splits) == (1, 3)


def test_the_questions_are_not_their_own_predictions(run):
    with pytest.raises(InputError, match="this is the questions file"):
        run("q.jsonl", lines(QUESTIONS))


@pytest.mark.parametrize(("strict", "correct"), [(False, 3), (True, 2)])
def test_answers_are_counted_by_their_rule(run, strict, correct):
    replies = [r"\boxed{4}", "Answer: 6", "There were 9 and one went, which leaves 8."]
    report = run("p.json", json.dumps(replies), strict=strict).to_json()
    assert report["correct"] == correct
    assert report["by_rule"] == {"wrapper": 1, "marker": 1, "alone": 0, "conclusion": correct - 2}


def test_reasoning_that_the_api_cut_off_has_no_conclusion(run):
    rows = [{"response": "I see there are 4 cubes and", "finish_reason": "length"}]
    assert run("p.jsonl", lines(rows)).problems["unparsed"] == [0]


SAVE = {
    "csv": lambda table, path, index: table.to_csv(path, index=index),
    "tsv": lambda table, path, index: table.to_csv(path, sep="\t", index=index),
    "xlsx": lambda table, path, index: table.to_excel(path, index=index),
    "parquet": lambda table, path, _: table.to_parquet(path, index=False),
    "jsonl": lambda table, path, _: table.to_json(path, orient="records", lines=True),
    "json": lambda table, path, _: table.to_json(path, orient="records"),
}


def test_a_known_result_survives_shuffling_relabelling_and_saving(tmp_path):
    rng, scored = random.Random(0), 0
    for _ in range(250):
        truths = rng.sample(range(30), 8)
        replies = [truth + (n >= 5) for n, truth in enumerate(truths)]
        ids = rng.choice([range(8), rng.sample(range(8), 8), range(50, 58), list("abcdefgh")])
        own = rng.choice(["question_id", "id", "qid", "uid", "ticket"])
        questions = {own: ids, "question": "How many?", rng.choice(["answer", "label"]): truths}
        column = rng.choice([own, own, "id", "sample_id", "Question ID"])
        rows = {column: ids, rng.choice(["prediction", "output", "my_model"]): replies}
        rows |= {"answer": truths} if rng.random() < 0.4 else {}
        paths = []
        for name, table in (("q", questions), ("p", rows)):
            form = rng.choice(list(SAVE))
            paths.append(tmp_path / f"{name}.{form}")
            shuffled = pd.DataFrame(table).sample(frac=1, random_state=rng.randrange(99))
            SAVE[form](shuffled, paths[-1], rng.random() < 0.3)
        try:
            assert score_files(*paths).accuracy.correct == 5, (questions, rows)
            scored += 1
        except InputError as error:
            assert re.search("--(id|answer)_column", str(error))
    assert scored > 100


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hub.jsonl", lines([{"id": "CLEVR_val_000007.png", "question": "Q?", "label": 0}])),
        ("table.csv", "Image Path;Question;Ground Truth\nCLEVR_val_000007.png;Q?;zero\n"),
        ("results.json", '{"n": 1, "rows": [{"image_index": 7, "question": "Q?", "answer": 0}]}'),
        ("by_id.json", '{"a": {"image_index": 7, "question": "Q?", "answer": "0"}}'),
    ],
)
def test_questions_in_other_peoples_forms(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (question,) = read_questions(tmp_path / name)
    assert (question.text, question.image_index, question.answer) == ("Q?", 7, 0)


def test_a_missing_truth_and_gzip_are_named(run, tmp_path):
    with pytest.raises(InputError, match="record 0: it has no 'answer'"):
        run("p.txt", "4", [QUESTIONS[0] | {"answer": float("nan")}])
    (tmp_path / "q.gz").write_bytes(gzip.compress(lines(QUESTIONS).encode()))
    with pytest.raises(InputError, match="gzip files are not read"):
        read_questions(tmp_path / "q.gz")
