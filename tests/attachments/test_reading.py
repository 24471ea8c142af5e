import numpy as np
import pytest
from PIL import Image, ImageFilter
from wrappers import locked_pdf, noise, pdf, saved, scene, video

from copydetect.attachments import read_attachment
from copydetect.photos import UnreadablePhoto, decode, limits


def places(attachment):
    return [picture.part.place for picture in attachment.pictures]


def shows(picture, image):
    pixels = picture.decoded().pixels
    return pixels.shape[1::-1] == image.size and np.abs(pixels - np.asarray(image, int)).mean() < 12


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "HEIF", "AVIF", "BMP"])
def test_a_plain_photo_is_its_own_one_picture(format):
    data = saved(noise(0), format)
    found = read_attachment(data)
    [picture] = found.pictures
    assert (picture.data, picture.part.place, found.reading.unread) == (data, "", "")
    assert found.digest == picture.part.digest == decode(data).digest
    assert np.array_equal(picture.decoded().pixels, decode(data).pixels)


def test_a_pdf_gives_its_photos_as_they_went_in_and_its_pages():
    photo = saved(scene(0))
    found = read_attachment(pdf(["Dear shop"], [], ["It came like this:", (photo, 60, 300, 240, 180)]))
    assert places(found) == ["page 1", "page 3", "page 3"]
    assert found.pictures[1].data == photo
    assert [picture.part.paperwork for picture in found.pictures] == [True, False, False]
    assert not found.reading.unread


def test_a_page_that_is_one_picture_is_read_once():
    photo = saved(scene(0))
    assert [picture.data for picture in read_attachment(pdf([(photo, 60, 300, 400, 300)])).pictures] == [photo]


@pytest.mark.parametrize(
    ("picture", "box"),
    [
        (noise(1, (300, 300)), (400, 300, 90, 90)),  # a product's thumbnail
        (noise(1, (400, 300)), (350, 680, 200, 150)),  # a photo in the letterhead
        (noise(1, (900, 200)), (50, 60, 500, 110)),  # a banner
        (noise(1, (400, 400)).convert("L").point(lambda grey: 255 * (grey > 128)).convert("RGB"), (60, 60, 300, 300)),
    ],
)
def test_an_invoices_own_pictures_count_only_as_a_part_of_its_page(picture, box):
    [page] = read_attachment(pdf([(saved(picture, quality=95), *box), "Invoice 17"])).pictures
    assert page.part.size[1] == 1600


def test_every_page_of_a_tiff_is_read():
    found = read_attachment(saved(noise(0), "TIFF", noise(1, (64, 80)), noise(2)))
    assert places(found) == ["page 1", "page 2", "page 3"]
    assert shows(found.pictures[1], noise(1, (64, 80)))


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_distinct_frames_and_no_blank_one(format):
    frames = [noise(0), noise(0).rotate(0, translate=(2, 0)), noise(1)]
    found = read_attachment(saved(Image.new("RGB", (96, 96)), format, *frames, duration=500, lossless=True))
    assert len(found.pictures) == 2
    assert found.pictures[1].part.second == 1.5
    assert shows(found.pictures[1], noise(1))


@pytest.mark.parametrize(("codec", "format"), [("libx264", "mp4"), ("libx265", "mov"), ("libvpx-vp9", "webm")])
def test_a_video_gives_its_distinct_sharp_frames(codec, format):
    first, second = scene(0), scene(1)
    smeared = [image.filter(ImageFilter.BoxBlur((9, 5))) for image in (first, scene(2), second)]
    found = read_attachment(video([smeared[0], first, smeared[1], second, smeared[2]], codec, format))
    assert places(found) == ["0.25 s", "0.75 s"]
    assert all(map(shows, found.pictures, (first, second)))
    assert not found.reading.unread


@pytest.mark.parametrize("turn", [90, -90, 180])
def test_a_video_is_turned_as_it_was_shot(turn):
    upright = noise(0, (96, 160))
    [picture] = read_attachment(video([upright.rotate(-turn, expand=True)] * 2, turn=turn)).pictures
    assert shows(picture, upright)


def test_a_blank_file_still_has_a_picture_to_be_called_insufficient():
    for data in (pdf([], []), video([Image.new("RGB", (64, 64))] * 3)):
        assert len(read_attachment(data).pictures) == 1


@pytest.mark.slow
def test_past_a_limit_the_rest_is_named():
    many = [noise(seed) for seed in range(limits.MAX_FRAMES + 3)]
    pages = [[(saved(noise(seed, (64, 64))), 0, 0, 99, 99)] for seed in range(23)]
    sheet = [(saved(noise(seed, (100, 100))), 0, 0, 200, 200) for seed in range(45)]
    flicker = [noise(at % 2, (16, 16)) for at in range(limits.MAX_ANIMATION_FRAMES + 1)]
    for data, count, said in [
        (pdf(*pages), 20, "the pages from 21 to 23 were not read: the limit is 20 pages"),
        (pdf(sheet), 40, "the rest, from page 1, was not read: the limit is 40 pictures"),
        (saved(many[0], "TIFF", *many[1:]), 20, "the pages from 21 on were not read"),
        (video(many), 24, "3 of its 27 distinct frames were not read"),
        (video([many[0]] * 62 + [many[1]], rate=1), 1, "the video from 60 s on was not read: the limit is 60 seconds"),
        (saved(flicker[0], "GIF", *flicker[1:], duration=10), 2, "the frames from 6 s on were not read"),
    ]:
        found = read_attachment(data)
        assert len(found.pictures) == count
        assert said in found.reading.unread


def test_what_is_whole_of_a_cut_off_file_is_read_and_the_rest_is_named(tmp_path):
    frames = [noise(seed) for seed in range(12)]
    for data in (
        video(frames, rate=2, index_first=True, tmp=tmp_path),
        saved(frames[0], "GIF", *frames[1:], duration=100),
        saved(frames[0], "TIFF", *frames[1:]),
    ):
        found = read_attachment(data[: len(data) * 5 // 9])
        assert 2 < len(found.pictures) < 12
        assert "not read" in found.reading.unread
        assert "cut off" in found.reading.unread


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (locked_pdf, "the PDF is locked with a password"),
        (lambda: pdf(["Invoice"])[:60], "the PDF is damaged or cut off"),
        (lambda: video([noise(0)] * 4)[:500], "the video is damaged or cut off"),
        (lambda: b"RIFF\0\0\0\0AVI LIST", "a video, but not an MP4"),
        (lambda: b"#EXTM3U\n#EXTINF:1,\nother.mp4\n", "not a JPEG"),
    ],
)
def test_a_file_that_gives_no_picture_says_why(make, cause):
    with pytest.raises(UnreadablePhoto, match=cause):
        read_attachment(make())
