"""Makes the files that photos travel in: PDFs, videos, animations, and photos that tell where they come from."""

import io
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
from PIL import ExifTags, Image, ImageDraw, PngImagePlugin

SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"


@cache
def _scene(number, size):
    from copydetect.augment.sample import draw_scene

    return Image.fromarray(draw_scene(number, size, product=number, floor=number))


def scene(number, size=(400, 300)):
    return _scene(number, size).copy()


def noise(seed, size=(96, 96)):
    """A picture like no other, and quick to make."""
    pixels = np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def saved(image, format="JPEG", *more, **options):
    file = io.BytesIO()
    more = [one.copy() for one in more]  # Pillow leaves one format's settings on an image, to trip the next
    image.save(file, format, **options, **({"save_all": True, "append_images": more} if more else {}))
    return file.getvalue()


def stained(image):
    ImageDraw.Draw(image, "RGBA").ellipse((170, 130, 205, 158), (70, 40, 15, 230))
    return image


def circled(image):
    ImageDraw.Draw(image).ellipse((150, 110, 230, 180), outline="red", width=4)
    return image


def tagged(image, format="JPEG", *, software=None, taken=None, comment=None, **options):
    exif = Image.Exif()
    if software:
        exif[ExifTags.Base.Software] = software
    details = {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.UserComment: comment}
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in details.items() if value}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (52.0, 31.0, 12.0), ExifTags.GPS.GPSLatitudeRef: "N"}
    return saved(image, format, exif=exif.tobytes(), **options)


def with_text(image, **chunks):
    info = PngImagePlugin.PngInfo()
    for key, text in chunks.items():
        info.add_text(key, text)
    return saved(image, "PNG", pnginfo=info)


def xmp(attributes="", elements=""):
    description = f"<rdf:Description {attributes}>{elements}</rdf:Description>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF>{description}</rdf:RDF></x:xmpmeta>'.encode()


def pdf(*pages, extra=b"", trailer=b""):
    """A4 pages, each a list of lines of text and of (JPEG, left, bottom, width, height) in points."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]

    def add(entries, stream=None):
        end = b">>" if stream is None else b"/Length %d>>stream\n%s\nendstream" % (len(stream), stream)
        objects.append(b"<<" + entries + end)
        return len(objects)

    kids = []
    for page in pages:
        content, images = extra, b""
        for at, item in enumerate(page):
            if isinstance(item, str):
                content += b"BT/F 12 Tf 60 %d Td(%s)Tj ET\n" % (660 - 20 * at, item.encode())
                continue
            jpeg, left, bottom, width, height = item
            entries = b"/Subtype/Image/Width %d/Height %d/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode"
            images += b"/I%d %d 0 R" % (at, add(entries % Image.open(io.BytesIO(jpeg)).size, jpeg))
            content += b"q %d 0 0 %d %d %d cm/I%d Do Q\n" % (width, height, left, bottom, at)
        entries = b"/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents %d 0 R" % add(b"", content)
        kids.append(add(entries + b"/Resources<</Font<</F 3 0 R>>/XObject<<%s>>>>" % images))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(kids), b" ".join(b"%d 0 R" % kid for kid in kids))
    return pdf_of(objects, trailer)


def pdf_of(objects, trailer=b""):
    data, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    end = b"trailer<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, trailer, len(data))
    return data + table + end


def locked_pdf():
    """Its keys fit no password."""
    keys = b"/O<%s>/U<%s>" % (b"12" * 32, b"34" * 32)
    return pdf(["Private"], trailer=b"/Encrypt<</Filter/Standard/V 1/R 2/P -4%s>>/ID[<00><00>]" % keys)


def endless_pdf():
    """A page that draws a form ten times, which draws another ten times, and so on."""
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</XObject<</X 5 0 R>>>>>>"
    content = b"/X Do " * 10
    form = b"<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>>>>/Length 60>>stream\n%s\nendstream"
    forms = [form % (number + 1, content) for number in range(4, 16)]
    return pdf_of([b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count 1/Kids[3 0 R]>>", page, *forms])


def video(frames, codec="libx264", format="mp4", *, rate=4, crf=23, turn=0, metadata=None, index_first=False, tmp=None):
    """`turn` is the degrees anticlockwise by which a player is to turn it. `index_first` needs a `tmp` folder."""
    import av

    file = tmp / "video" if tmp else io.BytesIO()
    with av.open(file, "w", format, options={"movflags": "faststart"} if index_first else {}) as container:
        container.metadata.update(metadata or {})
        options = {"crf": str(crf), "preset": "ultrafast", "x265-params": "log-level=none:pools=none"}
        stream = container.add_stream(codec, rate, options=options)
        stream.width, stream.height = frames[0].size
        if turn:
            stream.set_display_rotation(turn)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return file.read_bytes() if tmp else file.getvalue()


def signed(data, source_type, agent="Painter 3", *, type="image/jpeg", remote=None):
    """With Content Credentials, by a signer that nobody trusts. With `remote`, the file only points to them."""
    import c2pa

    action = {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPES + source_type}
    action["softwareAgent"] = {"name": agent}
    manifest = {"assertions": [{"label": "c2pa.actions", "data": {"actions": [action]}}]}
    out = io.BytesIO()
    with c2pa.Signer.from_info(c2pa.C2paSignerInfo(b"es256", *_identity(), None)) as signer:
        builder = c2pa.Builder(manifest)
        if remote:
            builder.set_remote_url(remote)
            builder.set_no_embed()
        builder.sign(signer, type, io.BytesIO(data), out)
    return out.getvalue()


@cache
def _identity():
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    root, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN={name},O=Example Studio") for name in ("Root", "Signer"))
    now, day = datetime.now(UTC), timedelta(1)
    certificate = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(False, None), True)
        .add_extension(x509.KeyUsage(True, *[False] * 8), True)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION]), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(root.public_key()), False)
        .sign(root, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private


def wrapped(image):
    """By name, a file that has the picture after an innocent one, and where: its page and its second."""
    innocent, black = scene(5), Image.new("RGB", image.size)
    letter = pdf(["Dear shop"], ["It came like this:", (saved(image, quality=70), 60, 300, 320, 240)])
    sideways = [one.rotate(90, expand=True) for one in (innocent, innocent, image)]
    return {
        "letter.pdf": (letter, 2, None),
        "scan.tif": (saved(innocent, "TIFF", image), 2, None),
        "loop.gif": (saved(black, "GIF", image, duration=200), None, 0.2),
        "clip.mp4": (video([innocent, innocent, image]), None, 0.5),
        "clip.mov": (video(sideways, "libx265", "mov", turn=-90), None, 0.5),
    }


def telling():
    """The files of a claim that was ordered in March 2026, by name, each with the kinds of its signals."""
    return {
        "painted.jpg": (saved(stained(scene(0)), quality=85), ["altered_within_claim"]),
        "clean.jpg": (tagged(scene(0), software="17.4.1", taken="2026:03:05 10:00:00", quality=92), []),
        "made.jpg": (signed(saved(scene(1)), "trainedAlgorithmicMedia"), ["generated"]),
        "edited.jpg": (tagged(scene(2), software="GIMP 2.10", quality=92), ["edited"]),
        "circled.jpg": (saved(circled(scene(2)), quality=85), []),
        "old.jpg": (tagged(scene(3), taken="2025:06:01 10:00:00"), ["taken_before_order"]),
    }
