"""From a file that a customer sent to its pictures: a photo, a PDF's pages and photos, or a video's frames."""

from copydetect.attachments.attachment import Attachment, Part, Picture, Reading, place_fields, placed
from copydetect.attachments.reading import read_attachment

__all__ = ["Attachment", "Part", "Picture", "Reading", "place_fields", "placed", "read_attachment"]
