"""The report, as a reader clicks through it in Chromium."""

import json
import shutil

import pytest
from PIL import Image

import jaxvqa
from jaxvqa.comparison import page as comparison_page

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed"),
]

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--"
LONG_NAME = MARKUP + 150 * "x"
COUNT = 90
RIGHT = {
    "A": [lambda n: n % 2 == 0],
    LONG_NAME: [lambda n: n % 3 == 0, lambda n: n % 3 == 0 or n % 5 == 0, lambda n: n < 60],
}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "images").mkdir()
    for n in range(3):
        Image.new("RGB", (40 + n, 30)).save(folder / f"images/{n}.png")
    key = [
        {"question": f"How many in box{n:02}? {MARKUP * (n == 0)}", "answer": 1}
        | {"type": "odd" if n % 2 else "even", "image": f"{n % 3}.png"}
        for n in range(COUNT)
    ]
    (folder / "key.json").write_text(json.dumps(key))

    def write(name, is_right):
        replies = ["1" if is_right(n) else "no idea" if n == 7 else "2" for n in range(COUNT)]
        replies[0] = f"{MARKUP} Answer: 1"
        (folder / name).write_text(json.dumps(replies))
        return folder / name

    models = {
        name: [write(f"{len(name)}_{seed}.json", each) for seed, each in enumerate(seeds)]
        for name, seeds in RIGHT.items()
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comparison_page, "MAX_PICTURES", 2)
        jaxvqa.compare(folder / "key.json", models, folder / "out", images=folder / "images")
    report = shutil.move(folder / "out/report.html", tmp_path_factory.mktemp("alone"))
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page, events = browser.new_page(viewport={"width": 1366, "height": 768}), []
        for event in ("pageerror", "console", "request"):
            page.on(event, lambda each: events.append(getattr(each, "url", str(each))))
        yield page, f"file://{report}"
        assert {each for each in events if not each.startswith("data:")} == {f"file://{report}"}


@pytest.fixture
def page(opened):
    page, address = opened
    page.goto(address)
    return page


def browsed(page):
    """The numbers of the questions on all the pages."""
    texts = page.locator("article h2").all_inner_texts()
    while (button := page.get_by_role("button", name="Next")).is_enabled():
        button.click()
        texts += page.locator("article h2").all_inner_texts()
    return [int(text.partition("box")[2][:2]) for text in texts]


def choose(page, **labels):
    for name, label in labels.items():
        page.select_option(f"[name={name}]", label=label)


def test_every_question_can_be_reached(page):
    assert browsed(page) == list(range(COUNT))
    page.get_by_role("button", name="Previous").click()
    assert page.inner_text("output") == "51 to 75 of 90 questions"


def test_one_model_right_and_another_wrong(page):
    def most_seeds(n):
        return sum(is_right(n) for is_right in RIGHT[LONG_NAME]) >= 2

    choose(page, right="A", wrong=LONG_NAME)
    assert browsed(page) == [n for n in range(COUNT) if n % 2 == 0 and not most_seeds(n)]
    choose(page, right=LONG_NAME, wrong="A")
    assert browsed(page) == [n for n in range(COUNT) if n % 2 and most_seeds(n)]
    choose(page, right="Any", kind="Unparsed")
    assert browsed(page) == [7]


def test_search_narrows_what_the_filters_leave(page):
    choose(page, Type="odd")
    page.get_by_role("searchbox").fill("MANY box1")
    assert browsed(page) == [11, 13, 15, 17, 19]
    page.get_by_role("searchbox").fill('"no idea"')
    page.keyboard.press("Enter")
    assert browsed(page) == [7]
    page.get_by_role("searchbox").fill('"idea no"')
    assert (browsed(page), page.inner_text("output")) == ([], "No question matches")


def test_each_question_has_its_own_picture_or_the_page_says_why_not(page):
    assert "only 2 of the images" in page.inner_text("body")
    choose(page, Picture="Yes")
    widths = page.locator("article img").evaluate_all(
        "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    )
    assert widths == [40 + n % 3 for n in browsed(page)[:25]]


def test_text_stays_text_no_filter_is_empty_and_the_page_fits(page):
    for summary in page.locator("body > details:not([open]) > summary, dd summary").all()[::-1]:
        summary.click()
    first = page.locator("article").first
    assert first.locator("h2").inner_text() == f"How many in box00? {MARKUP}"
    assert first.locator("pre").first.inner_text() == f"{MARKUP} Answer: 1"
    assert page.locator("td").all_inner_texts().count(LONG_NAME) == 2
    names = page.locator("select").evaluate_all("all => all.map(each => each.name)")
    assert names == ["right", "wrong", "kind", "Type", "Picture"]
    boxes = page.locator("html, .table")
    assert boxes.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")
