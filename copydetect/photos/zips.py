"""Unpacks an export that comes as a ZIP."""

import os
import shutil
import zipfile
import zlib
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos import formats
from copydetect.photos.limits import MAX_PHOTO_BYTES, MAX_ZIP_RATIO

_ENCRYPTED, _UTF8 = 0x1, 0x800  # flag bits of a member


def unpack(archive: Path, folder: Path) -> dict[Path, str]:
    """Unpacks into `folder` and never outside it. Returns the files that couldn't be unpacked, with the causes."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [member for member in opened.infolist() if not member.filename.endswith(("/", "\\"))]
            _check(archive, members, folder)
            failed = {}
            for member in members:
                parts = [part for part in _name(member).replace("\\", "/").split("/") if part.strip(".")]
                if parts and not any(map(formats.is_litter, parts)):
                    # On Windows, a part such as D:x would name another drive.
                    target = folder.joinpath(*(part.replace(":", "_") if os.name == "nt" else part for part in parts))
                    if cause := _extract(opened, member, target):
                        failed[target] = cause
            return failed
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise CopydetectError(f"{archive} is not a ZIP, or is cut off ({error}): fetch it again") from None


def _check(archive: Path, members: list[zipfile.ZipInfo], folder: Path) -> None:
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise CopydetectError(f"{archive} has a password: unpack it, and name the folder")
    size = sum(member.file_size for member in members)  # zipfile reads no further than a member says
    if size > max(MAX_PHOTO_BYTES, MAX_ZIP_RATIO * archive.stat().st_size):
        raise CopydetectError(
            f"{archive} unpacks to {size >> 20:,} MB, over the limit of {MAX_ZIP_RATIO} times its size"
        )
    if size > shutil.disk_usage(folder).free:
        raise CopydetectError(f"{archive} unpacks to {size >> 20:,} MB: set TMPDIR to a folder with that much room")


def _name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without saying so, and zipfile then reads them as the standard's cp437."""
    try:
        return member.filename if member.flag_bits & _UTF8 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _extract(opened: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> str:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with opened.open(member) as source, target.open("xb") as file:
            shutil.copyfileobj(source, file)
    except (FileExistsError, NotADirectoryError):
        return "a second file of this name in the ZIP"
    except NotImplementedError:
        return "packed by a method that we can't read: unpack the ZIP, and name the folder"
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        target.unlink(missing_ok=True)
        return f"damaged in the ZIP ({error})"
    return ""
