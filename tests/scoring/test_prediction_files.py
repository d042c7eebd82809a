import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jaxvqa.errors import InputError
from jaxvqa.scoring.prediction_files import read_predictions

REPLIES = {4: "3", 0: 'Well, 7; "less" 2\nleaves 5.', 9: "yes"}
RECORDS = [{"question_index": index, "answer": reply} for index, reply in REPLIES.items()]
ROWS = [list(pair) for pair in REPLIES.items()]


def table(rows, delimiter=","):
    csv.writer(stream := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return stream.getvalue()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(tmp_path, name, text, encoding="utf-8", **options):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return pairs(tmp_path / name, **options)


def pairs(path, **options):
    return [(item.id, item.reply) for item in read_predictions(path, **options).items]


WITH_IDS = {
    "lines.jsonl": lines(RECORDS),
    "lines_misnamed.txt": lines(RECORDS),
    "pasted.jsonl": f"```json\n{lines(RECORDS)}```\n",
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"model": "m", "predictions": RECORDS}),
    "mapping.json": json.dumps(REPLIES),
    "mapping_of_records.json": json.dumps({k: {"response": v} for k, v in REPLIES.items()}),
    "pairs.json": json.dumps(ROWS),
    "columns.json": json.dumps({"id": list(REPLIES), "output": list(REPLIES.values())}),
    "llava.jsonl": lines({"question_id": str(k), "text": v} for k, v in ROWS),
    "lmms.jsonl": lines({"doc_id": k, "target": "1", "filtered_resps": [v]} for k, v in ROWS),
    "lmms_with_doc.jsonl": lines(
        {"doc_id": 1, "doc": {"question_index": k, "answer": 1}, "filtered_resps": [v]}
        for k, v in ROWS
    ),
    "plain.csv": table([["question_index", "answer"], *ROWS]),
    "headerless.csv": table(ROWS),
    "tabs.tsv": table([["Question Index", "Answer"], *ROWS], "\t"),
    "semicolons.csv": "sep=;\n" + table([["id", "prediction"], *ROWS], ";"),
    "titled.csv": table([["PredictionFile", ""], [], ["id", "answer"], ROWS[0], [], *ROWS[1:]]),
    "concatenated.csv": table([["id", "answer"], ROWS[0], ["id", "answer"], *ROWS[1:]]),
    "pandas.csv": table([["", "questionIndex", "pred"], *([1, f"{k}.0", v] for k, v in ROWS)]),
    "beside_truth.csv": table([["index", "answer", "prediction"], *([k, 1, v] for k, v in ROWS)]),
}


@pytest.mark.parametrize("name", WITH_IDS)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_every_layout_gives_the_same_predictions(tmp_path, name, encoding, newline):
    text = WITH_IDS[name].replace("\n", newline)
    assert read(tmp_path, name, text, encoding) == list(REPLIES.items())


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "3\n\nYes, it is\n\n", ["3", None, "Yes, it is"]),
        ("a.txt", "3, I think\n3, surely\n", ["3, I think", "3, surely"]),
        ("a.txt", "Answer\n3\nWell, 4\n", ["3", "Well, 4"]),
        ("a.txt", "Answer: 3\nAnswer: 4", ["Answer: 3", "Answer: 4"]),
        ("a.txt", "3", ["3"]),
        ("a.csv", 'prediction\n3\n\n"4, yes"\n', ["3", None, "4, yes"]),
        ("a.csv", "3\n4\n", ["3", "4"]),
        ("a.json", '[3, null, true, "red", NaN]', ["3", None, "yes", "red", None]),
    ],
)
def test_answers_in_order(tmp_path, name, text, expected):
    assert read(tmp_path, name, text) == [(None, reply) for reply in expected]


def test_workbook_with_a_title_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the run"])
    sheet = book.create_sheet()
    for row in [["PredictionFile"], [], ["index", "answer", "prediction"]]:
        sheet.append(row)
    for index, reply in ROWS:
        sheet.append([index, 1, 3 if reply == "3" else reply])
    book.save(tmp_path / "a.xlsx")
    assert pairs(tmp_path / "a.xlsx") == list(REPLIES.items())

    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="could each hold"):
        pairs(tmp_path / "a.xlsx")


def test_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    assert pairs(tmp_path / "a.parquet") == list(REPLIES.items())


def test_tab_separated_text_need_not_be_quoted(tmp_path):
    text = 'id\tanswer\n0\t"3" it is\n1\t4\n'
    assert read(tmp_path, "a.tsv", text) == [(0, '"3" it is'), (1, "4")]


def test_a_csv_in_a_legacy_encoding(tmp_path):
    with pytest.warns(UserWarning, match="Windows-1252"):
        found = read(tmp_path, "a.csv", "id;answer\r\n0;That’s 3\r\n", "cp1252")
    assert found == [(0, "That’s 3")]


def test_a_failed_prediction_does_not_fall_back_on_the_truth(tmp_path):
    text = lines([{"id": 0, "answer": 1, "prediction": 2}, {"id": 1, "answer": 1}])
    assert read(tmp_path, "a.jsonl", text) == [(0, "2"), (1, None)]


def test_a_named_column(tmp_path):
    text = "id,answer,My Model\n0,1,2\n"
    assert read(tmp_path, "a.csv", text, answer_column="My Model") == [(0, "2")]
    with pytest.raises(InputError, match="did you mean 'my_model'"):
        read(tmp_path, "a.csv", text, answer_column="my_modl")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", " \n", "empty"),
        ("a.json", "[]", "no predictions"),
        ("a.csv", "id,answer\n", "no predictions"),
        ("a.jsonl", '{"id": 0, "answer": 1}\n{"id": 1, "ans', "line 2, column"),
        ("a.jsonl", '{"id": 0, "answer": 1}\n{"id": 1, "answer": [1, 2]}', "line 2: 2 answers"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.csv", "id,guess\n0,1\n", "no column of answers in: id, guess"),
        ("a.csv", "id,answer,answer\n0,1,2\n", "two columns"),
        ("a.csv", "id,answer\n0,1\n1,Well, 2\n", "line 3: 3 cells"),
        ("a.csv", 'id,answer\n0,"1\n1,2\n', "line 2: a quoted cell"),
        ("a.xlsx", "PK\x03\x04 cut off", "not a readable xlsx"),
        ("a.parquet", "PAR1 cut off", "not a readable parquet"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_files_are_named_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(tmp_path, name, text)
