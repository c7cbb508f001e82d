"""Which values are secret, how they are masked, and that none is stored or committed."""

import base64
import json
import os
import random
import sys
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rapid_core.gates.secrets import Secrets
from rapid_core.gates.secrets.masking import Masker
from rapid_core.gates.secrets.sources import parse_env_file
from rapid_core.gates.secrets.values import find_secrets
from rapid_core.gates.store import read_records
from rapid_core.workspace.project import find_project
from tests.runs.shop import FOLDER, Shop
from tests.support.claude import Session, captured, shell_gate
from tests.support.person import approve, decide

KEY = "Zq8vK2mX7wLp4Rt9Bn3Yc6Hd1Fj5Gs0A"
ODD = "k7'Q\"w<x>&9\\é/ +Zr4"
BODY = base64.encodebytes(random.Random(1).randbytes(200)).decode().strip()
PEM = f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n"
# Put together here, so that no scanner takes this file for a leak.
GITHUB = "ghp" + "_" + KEY


def mask(text, *secrets):
    return Masker(secrets).mask(text.encode()).decode()


@pytest.mark.parametrize(
    "name",
    [
        "DB_PASSWORD",
        "PGPASSWORD",
        "MYSQL_PWD",
        "SMTP_PASS",
        "SECRET_KEY_BASE",
        "apiKey",
        "STRIPE_KEY",
        "GH_TOKEN_2",
        "npm_config__authToken",
        "spring.datasource.password",
        "HASH_SALT",
        "AWS_ACCESS_KEY_ID",
    ],
)
def test_a_value_is_secret_by_its_name(name):
    assert find_secrets([(name, "hunter2x")]) == {"hunter2x"}


@pytest.mark.parametrize(
    ("value", "secrets"),
    [
        ("postgres://app:s3cret#x@db/app", {"s3cret#x"}),
        ("postgres://app:a@b/c9d@db/app", {"a@b/c9d"}),
        ("redis://:sunshine@cache:6379/0", {"sunshine"}),
        ("amqp://app:p%40ss9@mq", {"p%40ss9", "p@ss9"}),
        ("redis://:first1@a,redis://:second2@b", {"first1", "second2"}),
        ("app:s3cret@tcp(db:3306)/app", {"s3cret"}),
        ("jdbc:oracle:thin:app/s3cret@db:1521/app", {"s3cret"}),
        ("jdbc:postgresql://db/app?user=app&password=s3cret&ssl=true", {"s3cret"}),
        ("Server=db;User Id=sa;Password=s3cret;", {"s3cret"}),
        ("Server=db;Password=s3,cr et?;Encrypt=true", {"s3,cr et?"}),
        ("Driver={ODBC};Uid=sa;Pwd={s3;cret}", {"s3;cret"}),
        ("host=db password='s3 cret' dbname=app", {"s3 cret"}),
        ("host=db password=s3cret dbname=app", {"s3cret"}),
        ("-Xmx1g -Ddb.password=s3cret --token t0ken9", {"s3cret", "t0ken9"}),
        ("https://api.example/v1?page=2&access_token=ab12cd34", {"ab12cd34"}),
        ("https://files.example/a?sv=2&sig=ab12%2Bcd34", {"ab12%2Bcd34", "ab12+cd34"}),
        ("https://0a1b2c3d4e5f60718293@errors.example/1", {"0a1b2c3d4e5f60718293"}),
        (f"https://hooks.example/services/T01/B02/{KEY}", {KEY}),
        (f"https://rpc.example/v2/{KEY}", {KEY}),
        ("Authorization=Bearer ab12cd34,team=core", {"ab12cd34"}),
        (f"use {GITHUB} here", {GITHUB}),
        (KEY, {KEY}),
        (PEM, {BODY}),
        (PEM.replace("\n", "\\n"), {BODY}),
        (json.dumps({"type": "account", "private_key": PEM}), {BODY}),
        ('{"db": [{"user": "app", "password": "s3cret"}]}', {"s3cret"}),
    ],
)
def test_a_value_holds_a_secret_by_its_shape(value, secrets):
    assert find_secrets([("SETTING", value)]) == secrets


@pytest.mark.parametrize(
    "line",
    [
        "PWD=/home/ann/shop",
        "OLDPWD=/tmp",
        "SSH_AUTH_SOCK=/tmp/ssh-Xk2/agent.1",
        "PASSWORD_FILE=run/db",
        "GOOGLE_APPLICATION_CREDENTIALS=keys/service.json",
        "SSH_KEY=~/.ssh/id_ed25519",
        "MAX_TOKENS=100000",
        "TOKEN_TTL=86400000",
        "TOKENIZER=cl100k_base",
        "USE_TOKEN=true",
        "SORT_KEY=created_at",
        "AUTH=digest",
        "GIT_AUTHOR_NAME=Ann2",
        "KEYBOARD=pc105intl",
        "TOKEN_URL=https://id.example/token",
        "AUTH_HOST=id1.example",
        "DB_PASSWORD=postgres",
        "DB_PASSWORD=test",
        "DB_PASSWORD=changeme",
        "DB_PASSWORD=123456",
        "DB_PASSWORD=",
        "API_KEY=your-api-key-here",
        "API_KEY=<api-key>",
        "API_KEY=xxxxxxxx",
        "SECRET_KEY=test-secret",
        "URL=postgres://shop:shop@db/shop",
        "URL=postgres://app:${UNSET}@db",
        "URL=ssh://git@host:22/a.git",
        "URL=http://localhost:4873/@scope/name",
        "URL=http://host:8080/?to=ann@example.com",
        "PACKAGE=owner/tool@v1.2.3",
        "GITHUB_WORKFLOW_REF=ann/shop/.github/ci.yml@refs/heads/main",
        "GITHUB_SHA=0a1b2c3d4e5f60718293a4b5c6d7e8f901234567",
        "PASSENGER_APP=checkout",
    ],
)
def test_an_ordinary_value_is_no_secret(line):
    assert find_secrets([tuple(line.split("=", 1))]) == set()


def test_variables_are_read_together():
    assert find_secrets([("DB_NAME", "orders"), ("DB_PASSWORD", "orders")]) == set()
    assert find_secrets([("X", "s3cret"), ("URL", "db://app:${X}@db")]) == {"s3cret"}


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfTOKEN=s3cret\r\nA=1\r\n",
        "TOKEN=s3cret\r\n".encode("utf-16"),
        b"A=1\rTOKEN=s3cret\r",
        b"# caf\xe9\nexport TOKEN = 's3cret' # Ann's",
        b'A="one\ntwo"\nTOKEN="s3cret"\nTOKEN=\n',
        b"# TOKEN=s3cret # the old one\n",
        b"TOKEN: s3cret\n",
        b'TOKEN="s3cret\n',
        b"TOKEN=`s3cret`\n",
        b"set TOKEN=s3cret\n",
    ],
)
def test_env_files_are_read_as_people_save_them(content):
    assert find_secrets(parse_env_file(content)) == {"s3cret"}


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        ("s3cret#x", "integer value as 's3cret'", "integer value as '***'"),
        ("hunter#x", "a hunter, as 'hunter'", "a hunter, as '***'"),
        ("ab@Xy9Kq", "no host xy9kq@db", "no host ***@db"),
        ("s3cret#x", "db://app:s3cret%23x@db", "db://app:***@db"),
        ("sunshine", "test_login[sunshine-1] sunshines", "test_login[***-1] sunshines"),
        ("s3cret", "a\\ns3cret app%3As3cret", "a\\n*** app%3A***"),
        (KEY, f"assert '{KEY[:12]}...{KEY[-13:]}' == ''", "assert '***' == ''"),
        (KEY, f"'db://app:{KEY[:3]}...{KEY[-4:]}@db'", "'db://app:***@db'"),
        (KEY, f"...{KEY[9:16]} and {KEY[9:16]}…", "...*** and ***…"),
        (KEY, f"starts {KEY[:6]}, ends {KEY[-8:]}", "starts ***, ends ***"),
        (KEY, f"- {KEY[5:20]}", "- ***"),
        (BODY, repr(PEM), repr(PEM.replace(BODY, "***"))),
        (BODY, f"E  {BODY.split()[1]}\n", "E  ***\n"),
        ("correct horse battery staple", "'correct hors...attery staple'", "'***'"),
    ],
)
def test_a_secret_and_its_parts_are_masked(secret, text, masked):
    assert mask(text, secret) == masked


@pytest.mark.parametrize("secret", ["s3cret", "s3cret#x", KEY, ODD])
def test_every_spelling_gives_the_same_mask(secret):
    printed = [secret, quote(secret, safe=""), repr(secret)[1:-1], repr(secret.encode())[2:-1]]
    printed += (base64.b64encode(f"{u}:{secret}".encode()).decode() for u in ("a", "ab", "app"))
    for text in printed:
        assert mask(f"got {text} here", secret) == "got *** here"
        assert json.loads(mask(json.dumps([text]), secret)) == ["***"]
        element = ElementTree.Element("failure", message=text)
        element.text = text
        report = mask(ElementTree.tostring(element, "unicode"), secret)
        assert report == '<failure message="***">***</failure>'


@given(st.text("aZ9n\"'<>&\\;é", min_size=8, max_size=24), st.data())
def test_a_report_that_holds_a_cut_secret_stays_well_formed(secret, data):
    secret = f"Kq7{secret}x4W"
    cut = data.draw(st.integers(0, len(secret)))
    text = f'\n{secret[cut:]}"<{secret[:cut]}...&{secret[:cut]}'
    json.loads(mask(json.dumps({"message": text}), secret))
    ElementTree.fromstring(
        mask(ElementTree.tostring(ElementTree.Element("a", b=text), "unicode"), secret)
    )


def test_ordinary_output_stays_as_it_is():
    secrets = ["my-super-secret-password", "failed#7x", "python3rocks!", "84629175", "orders/2027x"]
    text = (
        "tests/test_password.py::test_secret[super] ... ok\n1 failed, 'failed' in 184629175 ms\n"
        "/usr/lib/python3.11/os.py: python3 found no orders for this password...\n"
    )
    assert mask(text, *secrets) == text


def test_a_path_stays_a_path_and_colour_hides_nothing(folder):
    folder.write("acme2024/test_a.py", "")
    secrets = Secrets(folder.root, {"DB_PASSWORD": "acme2024", "TOKEN": KEY})
    text = b"acme2024/test_a.py:1: acme2024.test_a.Sums got '%b'"
    assert secrets.mask(text % b"acme2024") == text % b"***"
    assert secrets.mask(f"{KEY[:3]}\x1b[7m{KEY[3:]}".encode()) == b"***"
    assert secrets.mask(b"\x1b[31mred") == b"\x1b[31mred"


@pytest.mark.usefixtures("in_process")
def test_env_files_count_wherever_they_are_unless_committed(project):
    project.write_all({"app/.env.example": "TOKEN=shared1\n", "app/.env.test": "TOKEN=shared2\n"})
    project.write_all({f"app/folder{number}/a": "" for number in range(30)})
    project.commit()
    project.write_all({".env": "TOKEN=above1\nA_TOKEN=shared1\n", "app/.env.test": "TOKEN=edited1"})
    os.mkfifo(project.root / "app/.env")
    text = b"shared1 shared2 above1 edited1 below1"
    assert Secrets(project.root / "app", {}).mask(text) == b"shared1 shared2 *** *** below1"
    project.write("app/folder7/.docker/prod.env", "TOKEN=below1")
    assert Secrets(project.root / "app", {}).mask(text) == b"shared1 shared2 *** *** ***"
    project.git("worktree", "add", "-q", "linked")
    assert Secrets(project.root / "linked/app", {}).mask(b"above1") == b"***"


def test_a_gate_is_masked_without_git_too(folder):
    gate = shell_gate("show", "cat api/.env.local; exit 1")
    folder.write_all({"rapid.toml": gate, "api/.env.local": f"TOKEN={KEY}\n"})
    assert "TOKEN=***" in folder.rapid("check").out


@pytest.mark.parametrize(
    "printed", ["Using $TOKEN", "a.py:1:1: W1 $TOKEN", "$TOKEN\n1 failed in 1s"]
)
def test_a_narrowed_gate_that_exits_with_0_keeps_no_secret(project, printed):
    partial = '[gates.show.partial]\nmatch = ["*.py"]\ncommand = "sh {paths}"'
    project.write_all(
        {"rapid.toml": shell_gate("show", "true", partial), "a.py": f'echo "{printed}"'}
    )
    assert KEY not in project.rapid("check", "--path", "a.py", "--json", env={"TOKEN": KEY}).text
    (record,) = read_records(find_project(project.root), "show")
    assert KEY not in repr(record.result)


PLANTED = {"url": "Vb7qLx9m#Tz4wKd", "file": KEY, "variable": "Hn5<Jr8&Wc2'Pf6\"Dy3Ms", "pem": BODY}
SETTINGS = """\
import os
import pathlib

LINES = pathlib.Path(__file__).with_name(".env").read_text("utf-8-sig").splitlines()
URL, KEY, PEM = (line.partition("=")[2].strip('"') for line in LINES)
PASSWORD = os.environ["SMTP_PASSWORD"]
"""
OLD_TESTS = """\
import base64
import logging
from urllib.parse import urlparse

import pytest

from settings import KEY, PASSWORD, PEM, URL


def test_port():
    assert urlparse(URL).port


@pytest.mark.parametrize("value", [KEY, PASSWORD, URL, PEM])
def test_{name}(value):
    print(value, value.encode(), base64.b64encode(f"app:{{PASSWORD}}".encode()))
    logging.error("Using %r", {{"value": value}})
    assert value + "!" == value


@pytest.mark.parametrize("value", [KEY, PASSWORD])
def test_{name}_is_set(value):
    assert value
"""


def plant(shop, url, file, variable, pem):
    pem = PEM.replace(BODY, pem).replace("\n", "\\n")
    lines = f'DATABASE_URL=postgres://app:{url}@db/app\nexport API_KEY={file}\nSIGNING="{pem}"\n'
    shop.write(".env", "\ufeff" + lines.replace("\n", "\r\n"))
    shop.env["SMTP_PASSWORD"] = variable


def all_that_is_kept(shop):
    """Each place where Rapid or git keeps something, with what it holds."""
    for folder in (".git/rapid", ".git/rapid-cache"):
        for file in filter(os.path.isfile, (shop.root / folder).rglob("*")):
            yield file, file.read_bytes().decode(errors="replace")
    project = find_project(shop.root)
    for gate in ("tests", "show"):
        records = read_records(project, gate)
        assert records
        yield gate, repr([record.result for record in records])
    yield "history", shop.git("log", "--all", "--patch", "--text")
    for command in (["report"], ["log", "--json"], ["status", "--json"]):
        yield command, shop.ok(*command).out


def assert_none_is_kept(shop, more=()):
    secrets = [*PLANTED.values(), base64.b64encode(f"app:{PLANTED['variable']}".encode()).decode()]
    pieces = {secret[at : at + 6] for secret in secrets for at in range(len(secret) - 5)}
    for place, text in (*all_that_is_kept(shop), *more):
        found = [piece for piece in pieces if piece in text]
        assert not found, (place, text[max(text.find(found[0]) - 200, 0) :][:400])


def test_no_planted_secret_is_stored_or_committed(project):
    shop = Shop(project.root, project.env)
    plant(shop, **PLANTED)
    shop.write_all(
        {
            ".gitignore": ".env\n",
            "pytest.ini": "",
            "ruff.toml": 'exclude = ["*"]',
            "settings.py": SETTINGS,
        }
    )
    shop.write("test_old.py", OLD_TESTS.format(name="old"))
    said = [shop.ok("init").text]
    assert (shop.root / ".rapid/baseline.json").exists(), said
    show = shell_gate("show", 'cat .env; env | grep SMTP; echo "a.py:1:1: W1 $SMTP_PASSWORD"')
    shop.write("rapid.toml", shop.read("rapid.toml") + show)
    shop.ok("integrate", "claude-code", "--guard-approved-specs")
    shop.commit()
    shop.git("switch", "-q", "-c", "fix")

    approve(shop.propose("--mode", "bugfix"), "--reason", f"It is about {KEY}")
    session = Session(shop)
    session.start()
    call = {"tool_input": {"command": f"curl -u app:{KEY} api"}, "tool_use_id": "call-1"}
    session.one(captured("PreToolUse-Bash", **call))
    said.append(session.edit("test_new.py", OLD_TESTS.format(name="new")).text)
    said.append(session.stop().text)
    assert "test_new[***]" in said[-1]
    shop.write(".git/info/exclude", "*.log\n")
    shop.write("server.log", shop.read(".env"))
    shop.ok("attach", "server.log", "--note", f"With {PLANTED['variable']}")
    shop.replace(f"{FOLDER}/tasks.md", "[ ]", "[x]")
    said.append(shop.rapid("check", "--signoff").text)
    said.append(approve(shop, "--waive", "tests", "--reason", f"{KEY} has expired"))
    said.append(approve(shop, "final"))
    shop.ok("finish")
    shop.commit()
    assert "*** has expired" in shop.read(shop.receipt)
    assert "test_new[***]" in shop.ok("log", "--json").out
    assert_none_is_kept(shop, enumerate(said))


def test_a_password_that_breaks_an_import_is_not_committed(project):
    project.write(".env", "DATABASE_URL=postgres://app:s3cret#x@db/app\n")
    code = 'from urllib.parse import urlparse\n\nurlparse(open(".env").read()[13:]).port\n'
    project.write_all({".gitignore": ".env\n", "pytest.ini": "", "test_a.py": code})
    said = project.rapid("init").text + project.rapid("check", "--signoff", "--json").text
    project.commit()
    assert "s3cret" not in said + project.git("log", "--patch")
    logs = [file.read_text() for file in (project.root / ".git/rapid-cache").rglob("*.log")]
    assert any("integer value as '***'" in log for log in logs)


def test_a_known_failure_is_known_under_other_secrets(project):
    shop = Shop(project.root, project.env)
    plant(shop, **PLANTED)
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "--junitxml={report}",
    ]
    shop.write_all({".gitignore": ".env\n", "settings.py": SETTINGS})
    shop.write_all({"rapid.toml": f"[gates.tests]\ncommand = {command}\n"})
    shop.write("test_old.py", OLD_TESTS.format(name="old"))
    shop.ok("baseline")
    other = base64.encodebytes(random.Random(2).randbytes(400)).decode().strip()
    plant(shop, url="s3cret#x", file="ab12cd34", variable=KEY[::-1] * 2, pem=other)
    assert shop.ok("check", "--json").json["gates"][0]["status"] == "known"


def test_what_people_and_agents_hand_over_is_masked_or_refused(project):
    shop = Shop(project.root, project.env).lay_out()
    shop.propose("--mode", "chore").implement().write(
        ".env", f"TOKEN={KEY}\n"
    )  # And git does not ignore it.
    shop.write("wide.log", KEY.encode("utf-16"))
    (shop.root / "link").symlink_to(".env")
    for name in (".env", "link", "wide.log"):
        refused = shop.rapid("attach", name)
        assert refused.code == 1
        assert "secret" in refused.err
    (shop.root / "wide.log").unlink()
    shop.ok("check", "--signoff")
    assert decide(shop, "approve", "--reject", "--reason", f"Remove {KEY}")[0] == 0
    assert decide(shop, "abort", "--reason", f"{KEY} is out")[0] == 0
    for file in filter(os.path.isfile, (shop.root / ".git/rapid").rglob("*")):
        assert KEY.encode() not in file.read_bytes(), file
