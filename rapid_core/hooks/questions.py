"""Telling whether an agent has stopped to ask something."""

import re

_CODE = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`")
_QUESTION = re.compile(r"""[?\uff1f\u061f][*_)"'\u201d\u2019]*(?:\s|\Z)|\uff1f""")
_CHOICE = re.compile(r"\s*(?:[-*+|>]|\(?\w{1,2}[.)]\s|\s{2})")
_LONGEST_ENDING = 4000


def ends_with_question(message: str) -> bool:
    """Whether its last paragraph asks something, or the one that a closing list belongs to."""
    paragraphs = re.split(r"\n[ \t\r]*\n", _CODE.sub("", message).strip()[-_LONGEST_ENDING:])
    for paragraph in reversed(paragraphs):
        if _QUESTION.search(paragraph):
            return True
        if not _CHOICE.match(paragraph) and not re.match(r"(?i)(?:please )?let me know", paragraph):
            break
    return False
