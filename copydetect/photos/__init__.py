"""Photos and their claims: the one decoder, the manifest reader, and the search of folders."""

from copydetect.photos.claim import Claim, Entry
from copydetect.photos.decoder import Photo, PhotoSource, UnreadablePhoto, decode, read_bytes
from copydetect.photos.listing import Listing, MissingPhoto, list_photos
from copydetect.photos.options import ListingOptions

__all__ = [
    "Claim",
    "Entry",
    "Listing",
    "ListingOptions",
    "MissingPhoto",
    "Photo",
    "PhotoSource",
    "UnreadablePhoto",
    "decode",
    "list_photos",
    "read_bytes",
]
