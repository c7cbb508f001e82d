"""The `[specs]` table of rapid.toml. Importing this loads the config's models, which is slow."""

from rapid_core.specs.findings import quoted
from rapid_core.specs.rules import RULES
from rapid_core.specs.spelling import nearest
from rapid_core.specs.validate import Options
from rapid_core.workspace.config import Specs, parse_config
from rapid_core.workspace.config_file import ConfigError, decode
from rapid_core.workspace.config_lines import Lines


def configured_options(content: bytes, file: str, *, strict: bool) -> Options:
    """`file` names the source in errors."""
    settings = parse_config(content, file).specs
    if mistakes := _mistakes(settings):
        lines = Lines(decode(content, file))
        raise ConfigError.of_all(
            [
                ConfigError(file, lines.of(("specs", key), item), f"specs.{key}: {problem}", remedy)
                for key, item, problem, remedy in mistakes
            ]
        )
    return Options(strict, False, frozenset(settings.disable), tuple(settings.keywords))


def _mistakes(settings: Specs) -> list[tuple[str, str, str, str]]:
    own = [code for code, rule in RULES.items() if rule.is_own]
    mistakes = []
    for code in settings.disable:
        if code not in RULES:
            guess = nearest(code, own)
            remedy = f"Did you mean {quoted(guess)}?" if guess else f"Use one of {', '.join(own)}."
            mistakes.append(("disable", code, f"there is no rule {quoted(code)}", remedy))
        elif code not in own:
            problem = f"{quoted(code)} is OpenSpec's own rule, which cannot be turned off"
            mistakes.append(("disable", code, problem, "Remove it from the list."))
    for word in settings.keywords:
        if not word.strip():
            mistakes.append(("keywords", word, "a keyword is blank", "Remove it from the list."))
    return mistakes
