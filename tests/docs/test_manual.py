import re
import shlex

import pytest

from results.update_docs import PAGES, ROOT, refreshed


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_follow_the_records_and_links_lead_somewhere(page):
    text = page.read_text()
    assert refreshed(text) == text, "run python -m results.update_docs"
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def test_define_your_split(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "no_metal_spheres.py").write_text(blocks("docs/splits.md", "python")[0])
    lines = blocks("docs/splits.md", "sh")[0].splitlines()
    trained, _ = (command(*shlex.split(line)[1:]) for line in lines)
    assert trained["splits"]["test_held_out"]["program_accuracy"] == 1.0
    questions = tmp_path / "no_metal_spheres/questions"
    mention = re.compile(r"(metal|metallic|shiny) (\w+ )?(sphere|ball)s")
    assert not mention.search((questions / "CLEVR_train_questions.json").read_text())
    assert (
        len(mention.findall((questions / "CLEVR_test_held_out_questions.json").read_text())) >= 100
    )


def test_the_python_example_runs():
    names = {}
    exec(blocks("docs/commands.md", "python")[0], names)
    assert names["program"] == ("scene", "filter_shape[cube]", "subtraction_set", "count")


@pytest.mark.filterwarnings("ignore:the parser has never seen")
def test_the_question_that_cannot_be_parsed_is_read_as_the_manual_says():
    from jaxvqa import Parser

    question = re.search(r"^> (.*)", (ROOT / "docs/parsers.md").read_text(), re.MULTILINE)[1]
    (program,) = Parser.load().parse([question])
    assert program[1:4] == ("filter_shape[cube]", "subtraction_set", "filter_color[red]")
