"""The bounds that let any command be answered at once."""

MAX_BYTES = 1024 * 1024
MAX_NESTING = 200
MAX_WORDS = 2_000  # From one brace expansion or glob.
_STEPS = 60_000
_CHARACTERS_PER_STEP = 200


class CommandTooLarge(Exception):
    """The command is too large or too deeply nested to be read at all."""


class BudgetExhausted(Exception):
    """Following the command any further would keep the agent waiting."""


def check_nesting(levels: int) -> None:
    if levels > MAX_NESTING:
        raise CommandTooLarge(f"is nested past the limit of {MAX_NESTING} levels")


class Budget:
    """The work left. It is counted, not timed, so that a busy machine gives the same answer."""

    def __init__(self) -> None:
        self._left: float = _STEPS

    @property
    def low(self) -> bool:
        """Whether loops should stop repeating, to leave enough for what follows them."""
        return self._left < _STEPS / 4

    def spend(self, steps: float = 1, *, text: str = "") -> None:
        self._left -= steps + len(text) / _CHARACTERS_PER_STEP
        if self._left < 0:
            raise BudgetExhausted
