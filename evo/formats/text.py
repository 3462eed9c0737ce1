"""A user's file as text, whichever program saved it."""

import json
import logging
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evo.strategies.errors import InputError, quoted

MEBIBYTE = 2**20

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_EXCEL_ENCODINGS = ("cp1252", "mac-roman")  # what its plain "CSV" is, on Windows and on a Mac
_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*m")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Zero-width characters and direction overrides. The joiners stay: scripts and emoji need them.
_INVISIBLE = re.compile("[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it warns of any empty file


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Begin the message of any `InputError` raised inside with the file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{quoted(path, most=200)}: {error}") from None


def read_text(path: Path, most_bytes: int) -> str:
    """The text of a file, with every line ending as a line feed."""
    return as_text(read_bytes(path, most_bytes))


def as_text(data: bytes) -> str:
    """Returns a file's bytes as text, in the first encoding that fits: Unicode's, or Excel's."""
    from bs4 import UnicodeDammit  # slow to import

    if data.startswith(_WORKBOOKS):
        raise InputError(
            "this is a workbook or an archive, not text: save the sheet as CSV or .xlsx"
        )
    # Libraries that guess from the statistics of a text misread short lists of names. UTF-16
    # without its mark shows in the last character, which is a line end or a digit in any script.
    encodings = [json.detect_encoding(data[-2:]), *_EXCEL_ENCODINGS]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup
    if text is None or "\0" in text:
        raise InputError("this is not a text file, or it is damaged: save it again as UTF-8 text")
    # DOS tools end a file with Ctrl-Z, and files joined together keep their byte order marks.
    text = text.rstrip("\x1a").replace("\ufeff", "")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """`text` on one line, trimmed, and with nothing that could steer a terminal."""
    if not text.isprintable():
        text = _CONTROLS.sub(" ", _INVISIBLE.sub("", _COLOUR_CODES.sub("", text)))
    return text.strip()


def read_bytes(path: Path, most_bytes: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is a folder, pipe or device: give the path of a file")
        if status.st_size > most_bytes:
            raise InputError(
                f"this is over the limit of {most_bytes // MEBIBYTE} MiB: use a smaller file"
            )
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError("there is no such file: check the name and the folder") from None
    except OSError as error:
        raise InputError(
            f"cannot read it ({error.strerror}): check the path and its permissions"
        ) from None
