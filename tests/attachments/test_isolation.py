"""Files that would hang or crash a decoder, under the caps on a reader's time and memory."""

import struct
import sys

import pytest
from wrappers import endless_pdf, noise, pdf, saved, video

from copydetect.attachments import isolation, read_attachment
from copydetect.photos import UnreadablePhoto, limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")


def test_a_file_that_takes_too_long_is_given_up_and_the_next_is_read(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_READING_SECONDS", 1)
        with pytest.raises(UnreadablePhoto, match="longer than the limit of 1 seconds"):
            read_attachment(endless_pdf())
    assert read_attachment(pdf(["Invoice"])).pictures


def test_a_file_that_takes_too_much_memory_is_given_up_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(limits, "MAX_READING_BYTES", 300 * 2**20)
    with pytest.raises(UnreadablePhoto, match="crashed, or needed over the limit of 300 MB"):
        read_attachment(endless_pdf())
    assert read_attachment(pdf(["Invoice"])).pictures


def test_a_small_file_that_claims_a_huge_picture_is_refused_in_little_memory(monkeypatch):
    monkeypatch.setattr(limits, "MAX_READING_BYTES", 300 * 2**20)
    jpeg = bytearray(saved(noise(0)))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 16000, 17000)
    with pytest.warns(match="decompression bomb"):
        found = read_attachment(pdf(["Invoice"], [(bytes(jpeg), 0, 0, 500, 500)]))
    assert found.reading.unread == "page 2 was not read: a picture of 17000 × 16000 is over the limit on pixels"


def test_a_reader_that_has_died_between_files_is_replaced():
    data = video([noise(0)] * 2)
    before = read_attachment(data)
    for child in isolation._idle:
        child.process.kill()
        child.process.wait()
    assert read_attachment(data) == before
