import socket
from datetime import UTC, datetime

import pytest
from wrappers import SOURCE_TYPES, noise, pdf, saved, signed, tagged, video, with_text, xmp

from copydetect.attachments import read_attachment

IMAGE = noise(0, (160, 120))
PARAMETERS = "a cracked mug\nSteps: 20, Sampler: Euler a, CFG scale: 7, Seed: 1"
MADE = f'Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPES}trainedAlgorithmicMedia"'
ALTERED = f'<e:DigitalSourceType rdf:resource="{SOURCE_TYPES}compositeWithTrainedAlgorithmicMedia"/>'


def signals(data, ordered_at=None):
    return {one.kind: one.detail for one in read_attachment(data).reading.provenance.signals_for(ordered_at)}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        *((saved(IMAGE, format, xmp=xmp(MADE)), "a model made it") for format in ("JPEG", "WEBP", "HEIF", "AVIF")),
        (with_text(IMAGE, **{"XML:com.adobe.xmp": xmp(elements=ALTERED).decode()}), "a model altered it"),
        (with_text(IMAGE, parameters=PARAMETERS), "Stable Diffusion"),
        (with_text(IMAGE, prompt='{"3": {"class_type": "KSampler"}}'), "ComfyUI"),
        (tagged(IMAGE, comment=b"UNICODE\0" + PARAMETERS.encode("utf-16-be")), "Stable Diffusion"),
        (tagged(IMAGE, software="Adobe Firefly"), "Adobe Firefly"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_says_a_model_made_it_is_generated(data, said):
    [(kind, detail)] = signals(data).items()
    assert kind == "generated"
    assert said in detail
    assert "mug" not in detail


def test_a_named_editor_is_a_signal_in_any_wrapper():
    edited = tagged(IMAGE, software="Adobe Photoshop 25.1 (Windows)")
    for data, name in [
        (edited, "Adobe Photoshop 25.1 (Windows)"),
        (tagged(IMAGE, "TIFF", software="GIMP 2.10"), "GIMP 2.10"),
        (saved(IMAGE, xmp=xmp(elements='<rdf:li stEvt:softwareAgent="Snapseed 2.0"/>')), "Snapseed 2.0"),
        (with_text(IMAGE, Software="paint.net 5.0"), "paint.net 5.0"),
        (pdf(["Dear shop", (edited, 60, 200, 320, 240)]), "Adobe Photoshop 25.1 (Windows)"),
        (video([IMAGE] * 2, metadata={"encoding_tool": "CapCut"}), "CapCut"),
    ]:
        assert signals(data) == {"edited": f"the metadata names {name}"}


def test_firmware_and_missing_or_broken_metadata_are_no_signal():
    ordered = datetime(2026, 3, 1, tzinfo=UTC)
    firmware = "17.4.1", "G991BXXU5CVLL", "HDR+ 1.0.540104767zd", "Ver.1.02", "MediaTek Camera Application", "Canvas 5"
    for data in (
        *(tagged(IMAGE, software=name) for name in firmware),
        saved(IMAGE),
        saved(IMAGE, exif=b"Exif\0\0II*\0\xff\xff\xff\xff"),
        saved(IMAGE, xmp=xmp(f'e:DigitalSourceType="{SOURCE_TYPES}digitalCapture" photoshop:ColorMode="3"')),
        pdf([(tagged(IMAGE, software="Adobe Photoshop"), 450, 740, 80, 60), "An invoice, with a logo"]),
        video([IMAGE] * 2),
    ):
        assert signals(data, ordered) == {}


@pytest.mark.parametrize(
    ("taken", "early"),
    [
        ("2025:11:02 10:00:00", True),
        ("2026:02:27 21:00:00", True),
        ("2026:02:27 23:00:00", False),  # within the span of the time zones
        ("2026:03:04 10:00:00", False),
        *((unset, False) for unset in ("1970:01:01 00:00:09", "2000:02:11 03:00:00", "2019:01:01 00:01:00")),
        *((none, False) for none in ("0000:00:00 00:00:00", "    :  :     :  :  ")),
    ],
)
def test_a_photo_is_early_beyond_what_zones_and_unset_clocks_explain(taken, early):
    data = tagged(IMAGE, taken=taken)
    assert list(signals(data, datetime(2026, 3, 1, tzinfo=UTC))) == ["taken_before_order"] * early
    assert signals(data) == {}


def test_a_video_has_its_time_too():
    data = video([IMAGE] * 2, format="mov", metadata={"creation_time": "2026-02-01T09:00:00Z"})
    said = "taken on 2026-02-01, 28 days before the order of 2026-03-01"
    assert signals(data, datetime(2026, 3, 1, tzinfo=UTC)) == {"taken_before_order": said}


def test_content_credentials_say_what_a_model_did_and_whether_their_signature_holds():
    data = signed(saved(IMAGE), "trainedAlgorithmicMedia")
    said = "Content Credentials say that a model made it: Painter 3 (the signature "
    assert signals(data) == {"generated": said + "holds; it is in the name of Example Studio, which was not verified)"}
    tampered = data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]
    assert signals(tampered) == {"generated": said + "does not hold)"}
    assert "holds" in signals(signed(video([IMAGE] * 2), "trainedAlgorithmicMedia", type="video/mp4"))["generated"]
    assert signals(signed(saved(IMAGE), "digitalCapture", "A camera")) == {}


def test_credentials_that_are_kept_elsewhere_are_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        data = signed(saved(IMAGE), "trainedAlgorithmicMedia", remote=f"http://127.0.0.1:{server.getsockname()[1]}/m")
        assert signals(data + b"jumdc2pa") == {}  # the label has the library look
        with pytest.raises(BlockingIOError):
            server.accept()
