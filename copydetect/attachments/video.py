"""A video's frames, by the FFmpeg that OpenCV brings, which turns them as they were shot."""

import io
import re
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import cv2

from copydetect.attachments.attachment import Finding
from copydetect.attachments.frames import Chooser
from copydetect.photos import UnreadablePhoto, limits
from copydetect.signals import Provenance
from copydetect.signals.metadata import of_xmp
from copydetect.signals.programs import named_programs

_STEP = 0.24  # seconds between the frames that are looked at
_SLACK = 1.0  # seconds by which the frames may end before a whole video does
_PATIENCE = 0.75  # of the time that reading may take; the rest is for handing over what has been read
_EPOCH = datetime(1904, 1, 1)
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # the type of the `uuid` box that holds it
_PROGRAM = re.compile(rb"\xa9(?:too|swr)(?:.{4}data.{8}|.{4})([ -~]{1,80})", re.DOTALL)


def read(data: bytes) -> Iterator[Finding]:
    deadline = time.monotonic() + _PATIENCE * limits.MAX_READING_SECONDS
    stream = io.BytesIO(data)  # OpenCV only borrows it
    video = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 2])  # type: ignore[call-overload]
    try:
        if not video.isOpened():
            raise UnreadablePhoto("the video is damaged or cut off, or has no picture")
        width, height = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > limits.MAX_FRAME_PIXELS:
            raise UnreadablePhoto(f"{width} × {height} is over the limit for a video, which is 8K")
        provenance, length = _header(data)
        yield provenance
        # The header's length may be the sound's, and the count takes in frames that trimming has hidden.
        counted = video.get(cv2.CAP_PROP_FRAME_COUNT) / (video.get(cv2.CAP_PROP_FPS) or 1)
        yield from _frames(video, min(length or counted, counted), deadline)
    finally:
        video.release()


def _frames(video: cv2.VideoCapture, length: float, deadline: float) -> Iterator[Finding]:
    chooser, due, second, count, cause = Chooser(), 0.0, 0.0, 0, ""
    while not cause and video.grab():
        second, count = video.get(cv2.CAP_PROP_POS_MSEC) / 1000, count + 1
        if second > limits.MAX_VIDEO_SECONDS:
            cause = f"the limit is {limits.MAX_VIDEO_SECONDS} seconds of video"
        elif time.monotonic() > deadline:
            cause = "decoding it takes too long"
        elif second >= due and (frame := video.retrieve()[1]) is not None:
            chooser.offer(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), second)
            due = second + _STEP
    if not count:
        raise UnreadablePhoto("the video is damaged or cut off, or its codec is unknown")
    # A slide show's last frame may stand for seconds.
    if not cause and second < length - _SLACK and count < video.get(cv2.CAP_PROP_FRAME_COUNT) - 1:
        cause = "the file is damaged or cut off"
    yield from chooser.chosen(shaky=count > second / _STEP)
    if cause:
        yield f"the video from {min(second, limits.MAX_VIDEO_SECONDS):.0f} s on was not read: {cause}"


def _header(data: bytes) -> tuple[Provenance, float]:
    """What an MP4 or a MOV says of itself, which OpenCV doesn't tell, and its length in seconds or 0."""
    found, length = [], 0.0
    for kind, body in _boxes(memoryview(data)):
        if kind == b"uuid" and body[:16] == _XMP:
            found.append(of_xmp(bytes(body[16:]).decode(errors="replace")))
        for inner, content in _boxes(body) if kind == b"moov" else ():
            if inner == b"mvhd":
                with suppress(struct.error, IndexError, ArithmeticError):
                    made, _, scale, ticks = struct.unpack_from(">4xQQIQ" if content[0] else ">4xIIII", content)
                    length = ticks / scale
                    found.append(Provenance(taken=(_EPOCH + timedelta(seconds=made),)))
            elif inner == b"udta":
                names = [name.decode() for name in _PROGRAM.findall(content)]
                found += [Provenance(tuple(named_programs(names))), of_xmp(bytes(content).decode(errors="replace"))]
    return Provenance.joined(found), length


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 16:
        size, kind, long_size = struct.unpack_from(">I4sQ", data)
        start, end = (16, long_size) if size == 1 else (8, size)
        if end < start:
            return
        yield kind, data[start:end]
        data = data[end:]
