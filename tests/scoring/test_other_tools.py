"""Batch results, trainers' logs, programs and GQA's submissions."""

import json

import pytest

from jaxvqa import InputError, score_files

ASKED = {"How many of the 2 kinds are cubes?": 3, "Is it red?": "no", "What color is it?": "cyan"}
QUESTIONS = [{"question": text, "answer": truth} for text, truth in ASKED.items()]
REPLIES = ["There are three.", "Yes.", "It is cyan."]
STATUSES = ["correct", "wrong", "correct"]


@pytest.fixture
def save(tmp_path):
    def save(name, records):
        text = json.dumps(records)
        if name.endswith(".jsonl"):
            text = "".join(json.dumps(record) + "\n" for record in records)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def statuses(score):
    return [verdict.status for verdict in score.verdicts]


def chat(text, cut_off=False):
    choice = {"message": {"content": text}, "finish_reason": "length" if cut_off else "stop"}
    return {"id": "b_9", "response": {"status_code": 200, "body": {"choices": [choice]}}}


def responses(text, cut_off=False):
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Answer: 9"}]}
    said = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    body = {"status": "incomplete" if cut_off else "completed", "output": [thought, said]}
    return {"response": {"status_code": 200, "body": body | {"error": None}}, "error": None}


def anthropic(text, cut_off=False):
    content = [{"type": "thinking", "thinking": "Answer: 9"}, {"type": "text", "text": text}]
    message = {"content": content, "stop_reason": "max_tokens" if cut_off else "end_turn"}
    return {"result": {"type": "succeeded", "message": message}}


@pytest.mark.parametrize("api", [chat, responses, anthropic])
@pytest.mark.parametrize("ids", [["0", "1", "2"], ["request-1", "request-2", "request-3"]])
def test_batch_results_in_any_order(save, api, ids):
    questions = save("q.json", QUESTIONS)
    rows = [{"custom_id": name} | api(reply) for name, reply in zip(ids, REPLIES, strict=True)]
    assert statuses(score_files(questions, save("p.jsonl", rows[::-1]))) == STATUSES
    cut_off = save("p.jsonl", [{"custom_id": "0"} | api("I see 3 cubes and", cut_off=True)])
    assert statuses(score_files(questions, cut_off))[0] == "unparsed"


@pytest.mark.parametrize(
    "failure",
    [
        {"response": None, "error": {"code": "batch_expired", "message": "3"}},
        {"response": {"status_code": 500, "body": {"error": {"message": "3"}}}, "error": None},
        {"result": {"type": "errored", "error": {"message": "3"}}},
        {"result": {"type": "expired"}},
    ],
)
def test_a_failed_request_is_no_reply_and_its_repeat_counts(save, failure):
    rows = [{"custom_id": "0"} | failure, {"custom_id": "2"} | failure]
    rows.append({"custom_id": "2"} | chat("cyan"))
    score = score_files(save("q.json", QUESTIONS), save("p.jsonl", rows))
    assert statuses(score) == ["missing", "missing", "correct"]
    assert (score.problems["failed"], score.problems["duplicate"]) == ((0,), ())


def test_a_request_may_be_named_for_its_split(save):
    splits = {"test_a": 1, "test_b": 2}
    asked = [
        QUESTIONS[0] | {"split": k, "question_index": 0, "answer": v} for k, v in splits.items()
    ]
    rows = [{"custom_id": f"{name}-0"} | chat(str(truth)) for name, truth in splits.items()]
    assert score_files(save("q.json", asked), save("p.jsonl", rows[::-1])).accuracy.correct == 2


LOGS = {
    "trainer": lambda q, t, r: {
        "prompt": f"system\nBe brief.\nuser\n<image>{q}\nassistant\n",
        "predict": r,
        "label": f"{t}\n",
    },
    "reward": lambda q, t, r: {"problem": q, "solution": f"<answer> {t} </answer>", "output": r},
    "messages": lambda q, t, r: {
        "prompt": [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": q}]}],
        "completion": [{"role": "assistant", "content": r}],
        "solution": t,
    },
    "nested": lambda q, t, r: {"question": {"question": q, "answer": t}, "model_output": r},
    "lmms": lambda q, t, r: {"doc_id": 0, "doc": {"question": q}, "target": t, "resps": [[r]]},
    "ours": lambda q, t, r: {"question": q, "answer": r, "ground_truth": t},
}


@pytest.mark.parametrize("tool", LOGS)
def test_one_log_holds_question_truth_and_reply(command, save, tool):
    rows = list(map(LOGS[tool], ASKED, ASKED.values(), REPLIES))
    path = save("log.json", {"accuracy": 1.0, "results": rows})
    score = score_files(path, path)
    assert statuses(score) == STATUSES
    assert [verdict.question.text for verdict in score.verdicts] == list(ASKED)
    assert command("score", "--predictions", save("log.jsonl", rows))["correct"] == 2


def test_a_logs_reply_is_never_its_truth(save):
    path = save("log.jsonl", [{"question": "How many?", "answer": 2, "label": 3}])
    assert score_files(path, path, "answer").accuracy.correct == 0
    path = save("log.jsonl", [{"question": "How many?", "answer": 2, "label": 3, "output": "2"}])
    with pytest.raises(InputError, match="'answer' or 'label'"):
        score_files(path, path)


THINGS = [("red", "cube"), ("red", "sphere"), ("blue", "cube")]
SCENE = {
    "image_index": 5,
    "objects": [{"size": "small", "material": "metal", "color": c, "shape": s} for c, s in THINGS],
}
RED = {"image_index": 5, "question": "How many things are red?", "answer": 2}
FLAT = "scene filter_color[red] count"
NODES = [
    {"function": "scene", "inputs": []},
    {"function": "filter_color", "inputs": [0], "value_inputs": ["red"]},
    {"function": "count", "inputs": [1]},
]


@pytest.mark.parametrize(
    ("row", "found"),
    [
        ({"prediction": FLAT}, 2),
        ({"prediction": FLAT.split()}, 2),
        ({"program": FLAT.split()}, 2),
        ({"program": NODES}, 2),
        ({"response": f"It takes 3 steps:\n```json\n{json.dumps(NODES, indent=1)}\n```"}, 2),
        ({"response": f"<think>scene count</think>The program is `{FLAT}`."}, 2),
        ({"response": "scene\nfilter_color[blue]\ncount\nThis counts them."}, 1),
        ({"response": f"scene filter_color[red] filter_shape[cube] count\nNo: {FLAT}"}, 2),
        ({"response": f"{FLAT}\nHere `scene filter_color[red]` picks them."}, 2),
        ({"response": f"{FLAT}\nQuestion: And blue?\nscene filter_color[blue] count"}, 2),
        ({"response": "scene count"}, 3),
        ({"response": "The scene count is 7."}, 7),
        ({"response": f"{FLAT}\nAnswer: 7"}, 7),
        ({"response": f"{FLAT} twice"}, None),
        ({"response": "scene filter_colour[red] add_objects[2] count"}, None),
        ({"response": "scene unique query_color"}, None),
        ({"response": json.dumps(NODES)[:-9]}, None),
        ({"response": FLAT, "finish_reason": "length"}, None),
    ],
)
def test_a_program_is_run_on_its_scene(save, row, found):
    files = save("q.json", [RED]), save("p.jsonl", [{"question_index": 0} | row])
    assert score_files(*files, scenes=save("s.json", [SCENE])).verdicts[0].found == found


def test_programs_need_scenes_and_are_not_passed_over_for_the_truth(save):
    questions, scenes = save("q.json", [RED]), save("s.json", [SCENE])
    with pytest.raises(InputError, match="pass --scenes"):
        score_files(questions, save("p.json", [FLAT]))
    for column in ("program", "predicted_program"):
        both = save("p.jsonl", [{"answer": 2, column: "scene count"}])
        with pytest.raises(InputError, match="--answer_column"):
            score_files(questions, both, scenes=scenes)
        assert score_files(questions, both, column, scenes=scenes).verdicts[0].found == 3


def test_a_benchmarks_own_programs_are_all_right(command, save, tmp_path):
    flags = ["--splits=test_1hop,test_2hop", "--config.data.test_size=3", "--no_images"]
    command("generate", "--config=nsvqa_2hop", "--output", bench := tmp_path / "b", *flags)
    files = [json.loads(path.read_text())["questions"] for path in bench.glob("questions/*")]
    rows = [{k: q[k] for k in ("split", "question_index", "program")} for f in files for q in f]
    report = command("score", "--benchmark", bench, "--predictions", save("p.jsonl", rows))
    assert (report["correct"], report["programs"], report["failed_programs"]) == (6, 6, 0)


def gqa(truths):
    return {name: {"imageId": "1", "question": "What?", "answer": a} for name, a in truths.items()}


def test_gqas_ids_keep_their_leading_zeros(save):
    def score(truths, replies):
        rows = [{"questionId": name, "prediction": reply} for name, reply in replies]
        return score_files(save("q.json", gqa(truths)), save("p.json", rows))

    truths = {"012": "dog", "12": "cat", "0012": "hen"}
    assert score(truths, reversed(truths.items())).accuracy.correct == 3
    assert score({"12": "cat"}, truths.items()).accuracy.correct == 1
    assert score({"012": "dog", "013": "cat"}, [(13, "cat"), (12, "dog")]).accuracy.correct == 2
    with pytest.raises(InputError, match="lost their leading zeros"):
        score(truths, [(12, reply) for reply in truths.values()])


def test_a_questions_own_id_outranks_its_position(save):
    rows = [{"question_index": 0, "question_id": "02", "answer": "cat", "ground_truth": "cat"}]
    score = score_files(save("q.json", gqa({"01": "dog", "02": "cat"})), save("p.jsonl", rows))
    assert statuses(score) == ["missing", "correct"]


OPEN = [
    ("What is he kicking?", "ball", "Ball.", "ball"),
    ("What is he kicking?", "ball", "sphere", "sphere"),
    ("How big is the dog?", "large", "big", "big"),
    ("What is on the desk?", "computer", "computers", "computers"),
    ("What is on the desk?", "desk", "A computer.", "computer"),
    ("What color is the sky?", "blue", "pale blue", "pale blue"),
    ("What color is the dog?", "black", "The man's dog is black.", "black"),
    ("What color is the dog?", "black and white", "Answer: black and white", "black and white"),
    ("What is on the desk?", "laptop", "I can see a black laptop on the desk.", "laptop"),
    ("Who is holding the ball?", "man", "The man is holding a blue ball.", "man"),
    ("What is on the desk?", "dog", "It is a laptop or a computer.", None),
    ("What is on the desk?", "can", "There is a laptop, a can and a ball.", None),
    ("What is on the desk?", "side", "I cannot see the image.", None),
    ("Is the dog on the left side or the right?", "left", "The dog is on the left side.", "left"),
    ("Is the dog on the left or the right?", "right", "It is not left, but right.", "right"),
    ("How clean is the desk?", "clean", "The desk is clean.", "clean"),
    ("Is the dog black?", "no", "No, it is blue.", "no"),
]


def test_replies_in_an_open_vocabulary(save):
    asked = {
        f"0{n}": {"imageId": "1", "question": r[0], "answer": r[1]} for n, r in enumerate(OPEN)
    }
    score = score_files(save("q.json", asked), save("p.json", [row[2] for row in OPEN]))
    assert [verdict.found for verdict in score.verdicts] == [row[3] for row in OPEN]
    assert statuses(score)[:2] == ["correct", "wrong"]
