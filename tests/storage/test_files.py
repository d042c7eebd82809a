import hypothesis
import hypothesis.strategies as st
import pytest

from jaxvqa.errors import InputError
from jaxvqa.storage.files import read_json, read_text

PIECES = ["3", "yes", "café", "答案是 3", "Ответ", "“five”", "—", "😀", "½ × 2", "\t", "\n", "…"]
PIECES += ["+ADw-", "~{", "# coding: latin-1\n", "\u200b", "ÀÀÀÀ", "\x07", "€"]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@hypothesis.given(texts, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_reads_as_it_was_written_however_odd_it_looks(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "unicode.txt"
    path.write_text(text, encoding, newline="\r\n")
    assert read_text(path) == text


@hypothesis.given(texts, st.sampled_from(["utf-16-le", "utf-16-be"]))
def test_utf16_needs_no_mark(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "unmarked.txt"
    path.write_text("id" + text, encoding)
    assert read_text(path) == "id" + text


@hypothesis.given(texts)
def test_a_legacy_encoding_is_read_with_a_warning(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "legacy.txt"
    data = (text + "That’s 3").encode("cp1252", "ignore")
    path.write_bytes(data)
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert read_text(path) == data.decode("cp1252")


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@hypothesis.given(st.binary(max_size=40))
def test_no_bytes_lose_the_answer_before_them(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "bytes.txt"
    path.write_bytes(b"three," + data)
    assert read_text(path).startswith("three,")


def test_a_json_error_says_where_it_is(tmp_path):
    (tmp_path / "a.json").write_text('{"a": 1,\n "b": }', "utf-16", newline="\r\n")
    with pytest.raises(InputError, match="line 2, column 7"):
        read_json(tmp_path / "a.json")
