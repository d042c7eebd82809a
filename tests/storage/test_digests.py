import os

from jaxvqa.storage import digests


def test_a_remembered_digest_gives_way_to_a_file_of_the_same_size_and_date(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "_WORTH_REMEMBERING", 0)
    (path := tmp_path / "a.png").write_text("old")
    before, stat = digests.folder_digest(tmp_path), path.stat()
    with monkeypatch.context() as patch:
        patch.delattr(digests, "file_digest")
        assert digests.folder_digest(tmp_path) == before
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_text("new")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert digests.folder_digest(tmp_path) != before
