"""Whether a literal looks like a test's own, or like one that a rule would name."""

import math
import re

from rapid_core.probe.reading.code import Value
from rapid_core.probe.reading.examples import Example, comparable

_UNITS = {7, 12, 24, 28, 29, 30, 31, 52, 59, 60, 180, 360, 365, 366, 999, 1440, 3600, 86400, 604800}
_STATUS_CODES = {*range(200, 209), *range(300, 309), *range(400, 432), *range(500, 512)}
_WELL_KNOWN = re.compile(r"0\.0\.0|127\.0\.0\.1|https?://(?!.*example)")
_MEASUREMENT = re.compile(r"\W?(?:\d+[.,]\d+ ?|\d+ )[^\W\d]+")
_SAMPLE_TEXT = re.compile(
    r"\d+([.:/-])\d+\1\d+|\w@\w|\b(?:foo|bar|baz|alice|bob|john|jane|hello|lorem|example|acme)\b"
    r"|^\d+[a-z]+ ?\d+[a-z]*$|(?<![a-z\d-])\d{4}"
)


def is_arbitrary(value: Value) -> bool:
    """Whether a test might pick it but no rule would: 1994 and "1.2.3", not 1000, 404 or "kg"."""
    if isinstance(value, str):
        return bool(_SAMPLE_TEXT.search(value)) and not _WELL_KNOWN.match(value)
    if not math.isfinite(value) or value in _UNITS or value in _STATUS_CODES:
        return False
    if len(f"{value:f}".replace(".", "").strip("0")) < 2:
        return False
    whole = int(value)
    is_near_a_power_of_two = any(n & (n - 1) == 0 for n in (whole, whole + 1))
    if value != whole:
        return value > 1 or not (value * 8).is_integer()
    return whole > 127 and not is_near_a_power_of_two


def is_a_quantity(value: Value) -> bool:
    """Whether it is a number, but none that marks an edge or a unit."""
    return isinstance(value, float) and value not in (0, 1, 2) and value not in _UNITS


def is_derived(given: Value, answer: Value) -> bool:
    """Whether the answer is plainly made from the input, as `blog_post_id` is from `BlogPost`."""
    if isinstance(answer, float) or given == answer:
        return False
    if isinstance(given, float):
        is_plain = given in (0, 1, 2, 3, 12, 24, 100) or given in _STATUS_CODES
        return not is_plain and bool(re.search("[1-9]", answer))
    ours, theirs = (re.sub(r"[\W_]", "", text) for text in (given, answer))
    is_wrapped = ours in theirs and (ours != given or theirs != answer)
    is_cut = theirs in ours and theirs != answer
    return min(len(ours), len(theirs)) > 2 and (is_wrapped or is_cut)


def is_a_worked_example(given: Value, answer: Value) -> bool:
    """Whether a branch from the one to the other stands in for a computation."""
    if is_arbitrary(given) or is_derived(given, answer):
        return True
    if isinstance(given, float):
        return is_a_quantity(given) and given not in _STATUS_CODES and is_a_quantity(answer)
    if isinstance(answer, float):
        return is_a_quantity(answer) and bool(_MEASUREMENT.fullmatch(given))
    return shares_a_stem(given, answer) or " " in given


def shares_a_stem(given: Value, answer: Value) -> bool:
    are_words = isinstance(given, str) and isinstance(answer, str)
    return are_words and len(str(given)) > 3 and str(answer).startswith(str(given)[:4])


def looks_computed(answer: Value, example: Example) -> bool:
    """Whether only a computation would arrive at it: "1.5 MB" or "tea or milk", not "unknown"."""
    if isinstance(answer, float):
        return is_arbitrary(answer)
    if re.fullmatch(r"[a-z#]+-?\d[\w-]*", answer):  # A name, such as utf-8 or #ff0000.
        return False
    inputs = example.inputs - {answer}
    tokens = set(map(comparable, re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", answer)))
    has_a_fraction = re.search(r"[1-9]\d*[.,]\d|[.,]\d*[1-9]", answer)
    has_a_number = has_a_fraction or any(map(is_a_quantity, tokens - {100}))
    is_reshaped = any(isinstance(given, str) and is_derived(given, answer) for given in inputs)
    return bool(has_a_number) or len(tokens & inputs) > 1 or is_reshaped
