"""Bytes become the text that was saved, in every script."""

import pytest

from evo.formats.text import as_text


@pytest.mark.parametrize("name", ["Šárka", "一郎", "Юлия", "Zoë"])
@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_with_or_without_a_mark(name, end, encoding):
    text = f"{name},0.5{end}"
    assert as_text(text.encode(encoding)) == text
    assert as_text(f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_empty_text(data):
    assert as_text(data) == ""
