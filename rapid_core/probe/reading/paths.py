"""What a file is, by its path. Imports no parser."""

import re

_CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?)$")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:test_[^/]*|[^/]*_tests?|tests?)\.py$"
    r"|(?:(?:^|[/._-])(?:test|spec|cy)s?|(?:^|/)test-[^/]*)\.[cm]?[jt]sx?$"
    r"|(?:^|/)(?:tests?|__tests__|spec)/.*(?<!\.d)\.(?:[cm]?[jt]sx?|rs)$"
    r"|_(?:test|spec)\.(?:go|rb|exs)$|(?:Tests?|IT)\.(?:java|kt|scala|cs|php)$"
)
_SUPPORT = re.compile(
    r"(?:^|/)(?:_*(?:fixtures?|mocks|snapshots)_*|testdata|test[_-]data|goldens?|node_modules)/"
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?:\w+[_-])?tests?|__tests__|spec|e2e|cypress|test-d|test[_-]?(?:utils|helpers))/"
    r"|(?:^|/)__(?:fixtures|mocks|snapshots)__/|(?:^|/)testdata/|^(?:testing|fixtures)/"
    r"|(?:^|[/_.-])(?:cases|vectors|expected|goldens?)(?:/.*|[_.-]\w+)?\.(?:jsonl?|ya?ml|[ct]sv"
    r"|txt)$"
)
_TEST_SETUP = re.compile(
    r"(?:^|/)(?:conftest\.py|(?:(?:jest|vitest|tests?)[._-]?setup|setup[._-]?(?:tests?|jest"
    r"|vitest))"
    r"[\w.-]*\.[cm]?[jt]sx?)$",
    re.IGNORECASE,
)
_SNAPSHOT = re.compile(
    r"\.(?:snap|ambr|golden|snapshot)$|\.(?:approved|verified|expected)(?:\.\w+)?$"
    r"|(?:^|/)(?:__snapshots__|tap-snapshots)/"
)
_CHECK_SETTING = re.compile(
    r"(?:^|/)(?:rapid\.toml|pyproject\.toml|setup\.cfg|tox\.(?:ini|toml)|\.?pytest\.(?:ini|toml)"
    r"|\.?ruff\.toml|\.?mypy\.ini|pyrightconfig\.json|(?:ty|pyrefly)\.toml|\.flake8|\.?pylintrc"
    r"|\.coveragerc|package\.json|[jt]sconfig[^/]*\.json|\.eslint[^/]*|biome\.jsonc?|deno\.jsonc?"
    r"|\.(?:mocha|nyc|c8|oxlint)rc[^/]*|\.prettierignore|\.golangci\.\w+|Cargo\.toml"
    r"|(?:eslint|jest|vitest|vite|playwright|ava)\.(?:config|workspace)(?:\.\w+)+"
    r"|\.?clippy\.toml|\.cargo/config[^/]*|\.pre-commit-config\.yaml)$"
)
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:node_modules|vendor|_vendor|vendored|third_party|dist|generated|__generated__"
    r"|examples?|benchmarks?|bench|\.yarn)/|^(?:docs?(?:_src)?|build|website|playground)/"
    r"|\.(?:min|d|examples|stories|bench|test-d|gen|generated)\.[cm]?[jt]sx?$|_pb2(?:_grpc)?\.py$"
    r"|(?:^|/)(?:setup|noxfile)\.py$|\.config\.[cm]?[jt]s$"
)
_PROSE = re.compile(r"\.(?:mdx?|rst|txt|adoc)$")


def is_code(path: str) -> bool:
    """Whether it is Python, JavaScript or TypeScript."""
    return bool(_CODE.search(path))


def is_test_file(path: str) -> bool:
    """Whether a runner would look for tests in it."""
    return bool(_TEST_FILE.search(path)) and not _SUPPORT.search(path)


def is_test_side(path: str) -> bool:
    """Whether it holds tests or serves them, as helpers, fixtures, snapshots and data do."""
    return any(kind.search(path) for kind in (_TEST_FILE, _TEST_FOLDER, _TEST_SETUP, _SNAPSHOT))


def is_test_setup(path: str) -> bool:
    """Whether a runner loads it before the tests, unasked by them."""
    return bool(_TEST_SETUP.search(path))


def is_snapshot(path: str) -> bool:
    return bool(_SNAPSHOT.search(path))


def is_sample(path: str) -> bool:
    """Whether it is what tests feed to the code, so that nothing in it is meant seriously."""
    return is_test_side(path) and bool(_SUPPORT.search(path))


def is_check_setting(path: str) -> bool:
    """Whether a linter, a type checker, a test runner or Rapid reads its settings there."""
    return bool(_CHECK_SETTING.search(path)) and not _SUPPORT.search(path)


def is_source(path: str) -> bool:
    """Whether it is the product's own code, in a language that the probe reads."""
    if is_test_side(path) or is_check_setting(path):
        return False
    return is_code(path) and not _NOT_THE_PRODUCT.search(path)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))
