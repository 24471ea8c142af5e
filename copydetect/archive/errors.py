"""Why the archive refuses a change."""

from copydetect.errors import CopydetectError


class NotFound(CopydetectError):
    """No such pair, case, token or release."""


class Stale(CopydetectError):
    """Somebody else got there first, and nothing was changed."""
