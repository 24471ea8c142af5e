"""The error that users are meant to read."""


class CopydetectError(Exception):
    """Something the user can put right. The message is one line: what happened, to what, and what to do."""


class Unclear(CopydetectError):
    """Input that a flag settles. `plain` says how to mend the input itself, for callers that have no flags."""

    def __init__(self, plain: str, flag: str = "") -> None:
        super().__init__(f"{plain}, or add {flag}" if flag else plain)
        self.plain, self.flag = plain, flag
