"""Running the hook. The worker and the relay's fallback both come through here."""

from rapid_core.agents import hook
from rapid_core.warm.channel import Answer


def answer_here(argv: list[str], stdin: bytes) -> Answer:
    output = hook.main(argv, stdin)
    return output.exit_code, _encoded(output.stdout), _encoded(output.stderr)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
