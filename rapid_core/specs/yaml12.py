"""YAML with the 1.2 core schema, as OpenSpec reads it: dates, `<<` and unknown tags are text."""

import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor


def load(text: str) -> Any:
    """Parse one YAML document, or raise ValueError with the reason."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _CoreConstructor
    try:
        with warnings.catch_warnings(action="ignore"):
            return yaml.load(_TABS_AFTER_TEXT.sub(" ", text))
    except Exception as error:  # On odd input the reader raises built-in errors of every kind.
        reason = getattr(error, "problem", None)
        raise ValueError(f"it is not valid YAML{f' ({reason})' if reason else ''}") from error


class _CoreConstructor(SafeConstructor):
    def flatten_mapping(self, node: Any) -> None:
        """Do nothing, as there are no merge keys in YAML 1.2."""

    def construct_untagged(self, node: Any) -> Any:
        if node.id == "mapping":
            return self.construct_mapping(node, deep=True)
        return self.construct_sequence(node, deep=True) if node.id == "sequence" else node.value

    def construct_number(self, node: Any) -> Any:
        """Read a number, but not `1_000` or `0b1`, which only YAML 1.1 took for one."""
        if node.id != "scalar" or not re.fullmatch("(?!0b)[-+.0-9][^_]*", node.value):
            return self.construct_untagged(node)
        return SafeConstructor.yaml_constructors[node.tag](self, node)


for _tag in ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float"):
    _CoreConstructor.add_constructor(_tag, _CoreConstructor.construct_number)
for _other in (None, *(f"tag:yaml.org,2002:{name}" for name in ("timestamp", "merge", "value"))):
    _CoreConstructor.add_constructor(_other, _CoreConstructor.construct_untagged)

# YAML allows a tab between tokens; this reader does not.
_TABS_AFTER_TEXT = re.compile(r"(?<=\S) *+\t[ \t]*+")
