"""The failures Rapid expects. Each names its cause and the way out."""


class RapidError(Exception):
    """Rapid could not do what was asked."""

    exit_code = 2

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}"


class Refused(RapidError):
    """Rapid understood the request, and the answer is no."""

    exit_code = 1


def as_rapid_error(error: Exception) -> RapidError:
    """Word any failure for a person, so that no front end shows a traceback."""
    if isinstance(error, ExceptionGroup):
        return as_rapid_error(error.exceptions[0])
    if isinstance(error, RapidError):
        return error
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        return RapidError(
            f"{error.strerror or error}{where}",
            "Check that the path exists, that you may use it and that its disk has room, "
            "then try again.",
        )
    return RapidError(
        f"Internal error: {type(error).__name__}: {error}",
        "This is a fault in Rapid. Run it again with RAPID_DEBUG=1 and report the traceback.",
    )
