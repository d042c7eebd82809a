import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxvqa.replies.free_text import find_answer
from jaxvqa.replies.mentions import ANSWER_TYPES

HOPS = "Subtract 2 red cubes. Subtract all spheres. How many objects are left?"
NUMBERS = {
    # Spellings.
    "3": 3,
    " 3.0\n": 3,
    "3,0": 3,
    "Three.": 3,
    "twenty-one": 21,
    "３": 3,
    "3.5": "3.5",
    "-1": -1,
    "The answer is −2.": -2,
    "negative one": -1,
    "- 3": 3,
    "['3']": 3,
    "3</s>": 3,
    "\x1b[32m3\x1b[0m": 3,
    "red": "red",
    "None.": 0,
    "There are no objects left.": 0,
    "There aren't any objects left.": 0,
    "Nothing remains.": 0,
    "A single cylinder remains.": 1,
    "In this 3D render I count 4 objects.": 4,
    # Wrappers and markers.
    r"7 - 2 = 5, so $\boxed{5}$. Check: 5 + 2 = 7.": 5,
    r"\boxed{\text{four}}": 4,
    r"\boxed{\mbox{4}}": 4,
    r"\boxed{7 - 2 = 5}": 5,
    "Put it in <answer></answer> tags. I see 7. <answer> 5 </answer> 2 went.": 5,
    "<answer>There are 5 objects left after removing 2.</answer>": 5,
    "<|begin_of_box|>4<|end_of_box|>": 4,
    '```json\n{"reasoning": "7 less 2", "answer": 5, "confidence": 0.9}\n```': 5,
    "**Answer:** 5\n\nThere were 7, and removing 1 leaves 6, and then 1 more goes.": 5,
    "### Final Answer\n\n**5** objects": 5,
    "The answer is 4. Let me recount. Final answer: 5": 5,
    "Answer: After removing 2 cubes, 5 objects remain.": 5,
    "The answer is 7 - 2 = 5.": 5,
    "The answer is not 4 but 5.": 5,
    "The answer is 5, not 4.": 5,
    "To answer this, there is a need to count. I see 7. Removing 2 leaves 5.": 5,
    "7 objects less 2.\n#### 5": 5,
    "5 objects are left. I hope this answer is helpful!": 5,
    "5 objects are left. I hope this answer is helpful!\nAsk me anything.": 5,
    # Thoughts and transcripts.
    "<think>The answer is 4. No, wait.</think>\n5": 5,
    "The answer is 4, or is it?</think>Five objects are left.": 5,
    "<think>So 4 are left, but let me look at the": None,
    f"USER: <image>\n{HOPS} ASSISTANT: 5": 5,
    f"{HOPS.upper()} 5": 5,
    f"Question: {HOPS} Answer: 5\nQuestion: Add 1 cube. How many? Answer: 8": 5,
    HOPS: None,
    f"Rules:\n1. Be brief.\n2. Say, for example, 7.\nQuestion: {HOPS}\nAnswer: \n\x04 5": 5,
    f"Q: How many cubes? A: 2\nQ: {HOPS} A: 5": 5,
    f"Q: How many cubes? A: 2\nQ: {HOPS} A:": None,
    f"{HOPS}\nAnswer with a single word or number.\n5": 5,
    f"{HOPS}\nAnswer with a single word or number.": None,
    f"5\n{HOPS}": 5,
    f"The answer is 5.\nThe question was: {HOPS} I counted them.": 5,
    # The answer first.
    "5. There were 7 objects and 2 were removed.": 5,
    "1. Only the cylinder survives the 2 removals.": 1,
    "**5**\n\nExplanation: there are 8 objects; removing 2 leaves 6, and 1 is a sphere.": 5,
    "5 (7 objects minus 2 cubes)": 5,
    "5 objects are left. There were 8. Removing the cubes leaves 6, and 1 sphere goes too.": 5,
    "There are 5 objects left: 2 cubes and 3 cylinders.": 5,
    "There are 3 objects: 1 cube and 2 cylinders.": 3,
    "5 objects remain after removing the 2 red cubes.": 5,
    "Five, because 2 of the 7 are gone.": 5,
    "4. Wait, I missed a cylinder, so there are 5 left.": 5,
    # The answer last.
    "1. Count: 8 objects.\n2. Remove 2 cubes: 6 left.\n3. Remove 1 sphere: 5 left.": 5,
    "Step 1: there are 7.\nStep 2: 7-2=5\nStep 3: done": 5,
    "Objects:\n- 2 red cubes\n- 5 cylinders\n\nRemaining objects: **5**": 5,
    "There are 7 objects and 2 go.\n\n5": 5,
    "We are left with 3 objects (1 cube and 2 cylinders).": 3,
    "That leaves 5 objects. There are no spheres to subtract.": 5,
    "That leaves two objects, the red one and the blue one.": 2,
    "The count drops from 7 to 5.": 5,
    "Removing the cubes leaves 6. One is a sphere. So there are 5 objects.": 5,
    "I can't tell the materials apart, but 5 objects are left.": 5,
    "There are 7 objects. After removing the cubes, we have 6. Without the ball, that's 5.": 5,
    "| step | count |\n|---|---|\n| start | 7 |\n| remaining | 5 |": 5,
    "The remaining objects are:\n- 1 cube\n- 2 cylinders\n\nThat is 3 objects in total.": 3,
    "Answer: 7 objects minus 2 leaves 5.": 5,
    "答案是5。": 5,
    "7 objects in all, minus 1 cube, minus 1 sphere: 5.": 5,
    "5 of the 7 objects are left.": 5,
    "Of the seven objects, two get removed, so five.": 5,
    "There are no spheres. The number of objects remains unchanged at 5.": 5,
    "To answer the question, it is necessary to count the 7 objects. Then 5 are left.": 5,
    "There are 7 objects, 2 of which are spheres. That means 5.": 5,
    "The image contains 7 objects. Excluding the spheres, there are 5 objects.": 5,
    "There are two cylinders and three cubes left, for a total of five objects.": 5,
    # Remarks after the answer.
    "Three remain, 2 of which are red.": 3,
    "There were 7, 5 of which remain.": 5,
    "5 objects are left.\nTotal objects = 7\nRed cubes = 2": 5,
    "There are 3 objects left. The remaining objects are 1 cube and 2 cylinders.": 3,
    "5 objects remain. If the brown cube counts as red, there would be 4.": 5,
    "7 - 2 = 5. None of the remaining objects are red.": 5,
    "5 objects are left. No spheres remain.": 5,
    "Answer: 5\n\nNote: if the brown cube is red, the answer is 4.": 5,
    # No answer.
    "There are 2 cylinders and 3 cubes left.": None,
    "Error 429: rate limit exceeded": None,
    "There are 7 objects. My answer is: N/A": None,
    "There are 7 objects. We are left with 1 cube and 2 cylinders.": None,
    "": None,
    "3 or 4": None,
    "3-4": None,
    "There are between 3 and 5 objects left.": None,
    "The answer is three to four.": None,
    "At least 3 objects remain.": None,
    "1 2 3 4 5": None,
    "I'm sorry, I cannot see the image, so I can't subtract 2 cubes.": None,
    "I am unable to view images. If there were 7 objects, 5 would be left.": None,
    "There is no image attached.": None,
    "First we subtract 2 cubes, and then": None,
    "There are four balls. Now the rest:\n- Cubes:": None,
    "Failed to obtain answer: timed out after 5": None,
    "Assuming there are 8 objects, 6 would be left. But I cannot see the picture.": None,
    "If there were 5 objects, the answer would be 3. Please provide the image.": None,
    "For instance, with 5 objects 3 are left. Could you upload a picture?": None,
    "I can't see it well, but assuming that it is a cube, 5 stay.\nFinal answer: 5": 5,
    "Say there are 9. I need to see the image.": None,
}
COLOR = "What color is the cube behind the red ball?"
SAME = "Is the ball the same color as the cube?"
OTHERS = [
    ("Yes.", "yes/no", "", "yes"),
    ("False", "yes/no", "", "no"),
    ("No there is not.", "yes/no", "", "no"),
    ("Yes, although there are no red ones.", "yes/no", "", "yes"),
    ("There are no cubes and 2 balls, so yes.", "yes/no", "", "yes"),
    ("Answer yes or no. The answer is **no**.", "yes/no", "", "no"),
    ("Yes or no", "yes/no", "", None),
    ("I have no idea.", "yes/no", "", None),
    ("There is no red cube.", "yes/no", "Is there a red block?", "no"),
    ("I can see a red cube in the picture.", "yes/no", "Are there any red cubes?", "yes"),
    ("There is a red ball and a blue cube.", "yes/no", "Is there a red cube?", None),
    ("There may be a red cube.", "yes/no", "Is there a red cube?", None),
    ("There is no large red cube.", "yes/no", "Is there a red cube?", None),
    ("The image does not contain a red cube.", "yes/no", "Is there a red cube?", "no"),
    ("There are two red cubes on the left.", "yes/no", "Are there any red cubes?", "yes"),
    ("There are zero red cubes.", "yes/no", "Are there any red cubes?", "no"),
    ("Is there a red cube? Answer yes or no. No", "yes/no", "Is there a red cube?", "no"),
    ("There isn't.", "yes/no", "Is there a red cube?", "no"),
    ("There is a cube that is not red.", "yes/no", "Is there a cube that is not red?", "yes"),
    ("The ball and the cube are different colors.", "yes/no", SAME, "no"),
    ("The ball is the same color as the cube.", "yes/no", SAME, "yes"),
    ("There are more balls than cubes.", "yes/no", "Are there more cubes than balls?", None),
    ("The cube is not red.", "yes/no", "There is a cube; is it red?", "no"),
    ("a shiny sphere", "shape", "What shape is the thing left of the ball?", "sphere"),
    ("There are 5 things, 2 of which are red.", "number", "How many things are red?", 2),
    ("Grey", "color", COLOR, "gray"),
    ("The cube behind the red ball is blue.", "color", COLOR, "blue"),
    ("The cube behind the red ball is red.", "color", COLOR, "red"),
    ("The cube that is behind the red ball is also red.", "color", COLOR, "red"),
    ("It is blue. The cylinder beside it is green.", "color", COLOR, "blue"),
    ("The ball is red. The cube behind it is blue.", "color", COLOR, "blue"),
    ("There is a red ball. Behind it stands a blue cube.", "color", COLOR, "blue"),
    ("It is not green; it is cyan.", "color", COLOR, "cyan"),
    ("blue or green", "color", COLOR, None),
    ("I cannot find the red ball.", "color", COLOR, None),
    ("gold", "color", COLOR, None),
    ("It is a small shiny ball.", "shape", "What shape is the thing left of the cube?", "sphere"),
    ("The block is made of a shiny metal.", "material", "What is the block made of?", "metal"),
    ("matte/rubber", "material", "", "rubber"),
    ("The thing by the large cube is tiny.", "size", "How big is it, by the large cube?", "small"),
    ("It is big.", "size", "How big is the cube?", "large"),
    ("We are left with 2 balls and 1 cube.", "number", "How many spheres are left?", 2),
    ("The answer is: Dog.", None, "", "dog"),
    ("4 cubes are left. There is 1 ball left too.", "number", "How many blocks are left?", 4),
    (
        "There are 3 cubes. We must subtract 2 cubes to be left with 1 cube.",
        "number",
        "How many cubes must be subtracted to get 1 cubes?",
        2,
    ),
]


@pytest.mark.parametrize(("text", "expected"), NUMBERS.items())
def test_numbers(text, expected):
    assert find_answer(text, "number", HOPS) == expected


@pytest.mark.parametrize(("text", "wanted", "question", "expected"), OTHERS)
def test_other_answers(text, wanted, question, expected):
    assert find_answer(text, wanted, question) == expected


@given(st.text(), st.sampled_from([*ANSWER_TYPES, None]), st.text())
def test_any_text_gives_an_answer_or_none(text, wanted, question):
    assert isinstance(find_answer(text, wanted, question), int | str | None)


@pytest.mark.parametrize("unit", ["1", "1 + ", "<answer>", "\\boxed{", "the ", "answer ", "if "])
def test_a_model_stuck_in_a_loop_still_gets_its_last_line_read(unit):
    assert find_answer(unit * 3000 + "\nFinal answer: 4") == 4


def test_gpt4v(real_data):
    lines = (real_data / "answers" / "gpt4v.jsonl").read_text().splitlines()
    records = [json.loads(line) for line in lines]
    whole = [find_answer(r["answer"], "number", r["question"]) == r["stated"] for r in records]

    # Without its closing line, each reply has to be read as reasoning.
    reasoned = [(re.sub(r"My answer is.*", "", r["answer"]).strip(), r) for r in records]
    found = [find_answer(t, "number", r["question"]) == r["stated"] for t, r in reasoned if t]
    print(f"as given: {sum(whole)} of {len(whole)}; as reasoning: {sum(found)} of {len(found)}")
    assert sum(whole) / len(whole) >= 0.99
    assert sum(found) / len(found) > 0.95
