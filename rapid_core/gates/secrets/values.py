"""Which values are credentials: by a variable's name, or by the shape of what it holds."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

Variable = tuple[str, str]
"""A name and its value."""

# These patterns read a name in lower case, with `_` between its words.
_SECRET_NAME = re.compile(
    r"passw(?:or)?d|passphrase|secret(?!ar)|token(?!iz|is)|credential|authorization"
    r"|(?:api|access|private|account|license|master|signing|encryption)_?key"
    r"|(?:^|_)(?:pass|pw|creds)(?:_|$)|_pwd|pwd_"
)
# `SORT_KEY` and `AUTH` are as often a setting, so they count only if the value is no word.
_DOUBTFUL_NAME = re.compile(
    r"(?:^|_)(?:keys?|auth|salt|pepper|pat|jwt|bearer|cookie|sig|signature|hmac|seed)(?:_|$)"
)
_ABOUT_A_SECRET = re.compile(
    r"(?:^|_)(?:file|path|dir|host|domain|port|name|user|username|email|type|mode|method|backend"
    r"|provider|helper|store|algorithm|alg|header|prefix|field|ttl|timeout|expiry|expires?(?:_in)?"
    r"|expiration|lifetime|age|seconds|ms|minutes|hours|days|length|size|limit|count|rounds|version"
    r"|region|issuer|audience|scopes?|enabled|required|policy|sock|env|public_key"
    r"|source|manager|location|strategy|format|encoding|endpoint|template|level|enable|disabled)$"
    r"|(?:^|_)(?:max|min)_|^gpg_key$"
)
_PUBLIC_NAME = re.compile(r"(?:user|username|logname|host|db|database|name)$")
_NAME_GAP = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])")

_PLACEHOLDER_WORDS = """
    admin administrator basic bearer changeit changeme ci debug default demo dev development
    disabled docker dummy elastic empty enabled error errors example failed failure false fake file
    foo foobar guest line local localhost mariadb message minio minioadmin mock mongo mongodb mysql
    name neo4j nil no none null off on optional oracle pass passed passwd password placeholder
    postgres postgresql production rabbitmq redacted redis required root sample secret skipped
    string test testing tests todo token true undefined unset user username warning yes
    failing failures testcase testsuite testsuites warnings
""".split()  # noqa: SIM905
_PLACEHOLDER = re.compile(
    r"(?i)(?:test|testing|dev|dummy|fake|example|my|root|admin)[-_ ]?(?:api|secret|access)?[-_ ]?"
    r"(?:key|secret|token|pass|password)|(?:change|replace)[-_ ]?(?:me|this)|your[-_ ][a-z_ -]+"
    r"|<[\w -]+>|\$\{[^}]*\}|\$[A-Z_]+|\{\{.*\}\}|(.)\1*|123456?7?8?9?0?|\d{1,5}|\d+(?:\.\d+)+"
)
_WORDS = re.compile(r"[\W_]*(?:(?:[A-Z]?[a-z]++|[A-Z]++|\d++)(?:[\W_]++|\Z))*+")
_PATH = re.compile(r"(?:~|\.{0,2}|[A-Z]:)[/\\][\w./\\: @-]*|[\w./-]+\.(?:json|pem|key|p12|txt)")
_RANDOM = re.compile(
    r"(?<![a-zA-Z\d])(?=[a-zA-Z]*\d)(?=[A-Z\d]*[a-z])(?=[a-z\d]*[A-Z])[a-zA-Z\d]{16}"
)
_TOKEN = re.compile(
    r"(?<![\w-])(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-"
    r"|npm_|pypi-|hf_|shpat_|dop_v1_|dckr_pat_|hvs\.|SG\.|AIza|ya29\.|AKIA|ASIA|eyJ)[\w.-]{16,}",
    re.ASCII,
)
_PRIVATE_KEY = re.compile(r"(?s)PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])*(.+?)(?:-----END|\Z)")
# A password may hold any character, so it reaches to the last `@`. The second is Go's and Oracle's.
_LOGIN = re.compile(
    r"://([^\s:/]*):(?!\d{1,5}/)((?:(?!://).)+)@"
    r"|^(?:jdbc:\w+:\w+:)?(\w+)[:/](?!/)(\S+)@(?=tcp\(|unix\(|/|[\w.-]+:\d)"
)
_LONE_LOGIN = re.compile(r"://([^\s:/@]{16,}):?@")
_WEBHOOK = re.compile(r"(?i)hook\S{0,200}/([\w-]{16,})")
_CONNECTION_PASSWORD = re.compile(r"""(?i); ?(?:password|pwd)=(?![{"'])([^;]+)""")
_PAIR = re.compile(
    r"""(?<![\w.-])([\w.-]+)["']?(?: ?= ?|: )(?:"([^"]*)"|'([^']*)'|\{([^}]{0,200})\}"""
    r"|((?:Bearer |Basic )?[^\s;&,?]+))|--([\w-]+) ([^\s-]\S*)"
)
_REFERENCE = re.compile(r"\$\{(\w+)(?::?-([^}]*))?\}")
_DEEPEST = 4


def find_secrets(variables: Iterable[Variable]) -> set[str]:
    """The credentials that these variables are, or hold."""
    variables = list(variables)
    values = dict(variables)
    found: set[str] = set()
    for name, value in variables:
        expanded = _REFERENCE.sub(lambda used: values.get(used[1]) or used[2] or used[0], value)
        found.update(_secrets_of(name, expanded))
    # A development database's password is often just its name, which is all over the output.
    names = {value for name, value in variables if _PUBLIC_NAME.search(name.lower())}
    return {s for s in found if not is_placeholder(s) and not (s in names and is_words(s))}


def is_placeholder(value: str) -> bool:
    """Whether this is a stock password, or a word that tools' output cannot do without."""
    return (
        len(value) < 4 or value.lower() in _PLACEHOLDER_WORDS or bool(_PLACEHOLDER.fullmatch(value))
    )


def is_words(text: str) -> bool:
    """Whether this could be ordinary text: whole words and numbers, with anything between."""
    return bool(_WORDS.fullmatch(text))


def _secrets_of(name: str, value: str, depth: int = 0) -> Iterator[str]:
    value = value.strip()
    if value.startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            members = list(_members(name, json.loads(value)))
            yield from (secret for member in members for secret in _secrets_of(*member, depth))
            return
    if keys := _PRIVATE_KEY.findall(value):
        yield from (re.sub(r"\\r|\r", "", key).replace("\\n", "\n").strip() for key in keys)
        return
    if _is_secret(name, value):
        yield re.sub(r"^(?:Bearer|Basic|Token) ", "", value)
        if re.fullmatch(r"[\w.-]+(?:, ?[\w.-]+)+", value):  # Several keys, as during a rotation.
            yield from (key.strip() for key in value.split(",") if not is_words(key))
    if depth < _DEEPEST and not _PATH.fullmatch(value):
        yield from _by_shape(value, depth + 1)


def _is_secret(name: str, value: str) -> bool:
    """Whether the whole of a value is secret."""
    if re.match(r"[\w+:]+://", value) or (_PATH.fullmatch(value) and not _RANDOM.search(value)):
        return False
    name = _NAME_GAP.sub("_", name).lower().strip("_")
    if _ABOUT_A_SECRET.search(name):
        return False
    if _SECRET_NAME.search(name):
        return True
    if _DOUBTFUL_NAME.search(name):
        return len(value) >= 20 or (len(value) >= 8 and not is_words(value))
    return bool(re.fullmatch(r"[\w+=-]{24,}", value) and _RANDOM.search(value))


def _by_shape(value: str, depth: int) -> Iterator[str]:
    for login in _LOGIN.finditer(value):
        user, password = (login[1], login[2]) if login[2] else (login[3], login[4])
        if password != user or not is_words(user):
            yield from (password, unquote(password))
        if _RANDOM.search(user):
            yield user
    for pattern in (_TOKEN, _LONE_LOGIN, _WEBHOOK):
        yield from (token for token in pattern.findall(value) if not is_words(token))
    if "://" in value:
        yield from filter(_RANDOM.search, re.findall(r"/([\w-]{24,})(?![^/?])", value))
    yield from _CONNECTION_PASSWORD.findall(value)
    for pair in _PAIR.finditer(value):
        name, *held = filter(None, pair.groups())
        name = "password" if name.lower() == "pwd" else name  # ODBC's, and not the shell's.
        yield from (secret for text in held for secret in _secrets_of(name, text, depth))
        if held and "%" in held[0] and _is_secret(name, held[0]):
            yield unquote(held[0])


def _members(name: str, value: object) -> Iterator[Variable]:
    """Each string in a JSON value, under the nearest name."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _members(key, member)
    elif isinstance(value, list):
        for member in value:
            yield from _members(name, member)
