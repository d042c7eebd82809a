"""A street, and questions about it, in the form of GQA's own files."""

import json


def item(name, box, *attributes, **relations):
    links = [
        {"name": relation.replace("_", " "), "object": other}
        for relation, other in relations.items()
    ]
    place = dict(zip("xywh", box, strict=True))
    return {"name": name, **place, "attributes": list(attributes), "relations": links}


def street():
    objects = {
        "11": item("car", (10, 200, 150, 80), "parked", "light blue", parked_on="17"),
        "12": item("man", (250, 100, 60, 200), "standing", "tall", wearing="13", holding="15"),
        "13": item("t-shirt", (255, 140, 50, 60), "red", "cotton"),
        "14": item("fire truck", (400, 150, 190, 130), "red", "metal", parked_on="17"),
        "15": item("umbrella", (230, 40, 100, 70), "black", "open"),
        "16": item("couch", (330, 330, 120, 60), "leather", "brown"),
        "17": item("road", (0, 250, 600, 150), "gray"),
        "18": item("sky", (0, 0, 600, 90), "cloudy"),
    }
    return {"width": 600, "height": 400, "location": "outdoors", "objects": objects}


def question(text, answer, *steps, image="7"):
    """A step is "operation: argument", and takes the one before unless it lists its inputs."""
    semantic = []
    for at, step in enumerate(steps):
        step, _, inputs = step.replace(": <-", ":  <-").partition(" <- ")
        operation, _, argument = step.partition(": ")
        before = [] if operation == "select" else [at - 1]
        dependencies = list(map(int, inputs.split())) or before
        semantic.append(
            {"operation": operation, "argument": argument, "dependencies": dependencies}
        )
    return {"imageId": image, "question": text, "answer": answer, "semantic": semantic}


QUESTIONS = [
    question(
        "What color is the car to the left of the man?",
        "light blue",
        *("select: man (12)", "relate: car,to the left of,s (11)", "query: color"),
    ),
    question(
        "Who wears a shirt?", "man", "select: shirt", "relate: person,wearing,s", "query: name"
    ),
    question("What is he holding?", "umbrella", "select: he", "relate: _,holding,o", "query: name"),
    question("What is the sofa made of?", "leather", "select: couch (16)", "query: material"),
    question(
        "Which furniture is brown?", "couch", "select: furniture", "filter: brown", "query: name"
    ),
    question(
        "Which vehicle is not blue?",
        "fire truck",
        "select: vehicle",
        "filter: not(blue)",
        "query: name",
    ),
    question("On which side is the fire truck?", "right", "select: fire truck", "query: hposition"),
    question("Is the umbrella open or closed?", "open", "select: umbrella", "choose: closed|open"),
    question(
        "Is the umbrella open and white?",
        "no",
        *("select: umbrella", "verify: open", "verify color: white <- 0", "and: <- 1 2"),
    ),
    question(
        "Are there any dogs or cars?",
        "yes",
        *("select: dog (-)", "exist: ?", "select: car (11)", "exist: ?", "or: <- 1 3"),
    ),
    question("Is there a picture?", "no", "select: picture (-)", "exist: ?"),
    question("Is the man holding a bag?", "no", "select: man", "verify rel: bag,holding,o (-)"),
    question(
        "Is the man to the left or to the right of the car?",
        "right",
        *("select: car", "choose rel: man,to the left of|to the right of,s"),
    ),
    question(
        "Are the shirt and the fire truck the same color?",
        "yes",
        *("select: shirt", "select: fire truck", "same color: <- 0 1"),
    ),
    question(
        "What do the truck and the shirt have in common?",
        "color",
        *("select: truck", "select: shirt", "common: <- 0 1"),
    ),
    question("How is the weather?", "cloudy", "select: scene", "query: weather"),
    question("Which place is it?", "road", "select: scene", "query: place"),
    question("Is it indoors?", "no", "select: scene", "verify location: indoors"),
]


def write(folder, questions=QUESTIONS, graphs=None):
    records = {f"{at:08}": each for at, each in enumerate(questions)}
    (folder / "questions.json").write_text(json.dumps(records))
    (folder / "graphs.json").write_text(json.dumps(graphs or {"7": street()}))
    return folder / "questions.json", folder / "graphs.json"
