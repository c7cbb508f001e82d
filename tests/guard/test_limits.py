"""Huge, deep, explosive and malformed commands all get an answer.

RAPID_FUZZ_EXAMPLES lengthens the property tests.
"""

import io
import os
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.guard import AUTH, corpus, verdict

WRITE = "; cd openspec; rm -r specs"
NESTINGS = [("echo $(", ")"), ('echo "$(', ')"'), ("( ", " )"), ("if a; then ", "; fi")]
PIECES = st.sampled_from(
    sorted({word for row in corpus("awkward") for word in row["command"].split()})
    + list("\n\t'\"`\\$(){}[]<>|&;#!*?~=\0\ud800é")
)
FUZZ = settings(
    max_examples=int(os.environ.get("RAPID_FUZZ_EXAMPLES", "150")),
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def test_the_size_limit(shop):
    assert shop.decision("echo " + "x" * 1_000_000) is None
    decision, reason = verdict(shop.before("echo " + "é" * 600_000))
    assert decision == "deny"
    assert "1 MB" in reason


@pytest.mark.parametrize(("opening", "closing"), NESTINGS)
def test_the_nesting_limit(shop, opening, closing):
    assert shop.decision(opening * 200 + "ls" + closing * 200) is None
    assert shop.decision(opening * 199 + f"ls{WRITE}" + closing * 199) == "deny"
    decision, reason = verdict(shop.before(opening * 201 + "ls" + closing * 201))
    assert decision == "deny"
    assert "200 levels" in reason


@pytest.mark.parametrize(
    "explosion",
    [
        "echo {1..999999999999}",
        "echo " + "{a,b}" * 60,
        ":(){ :|:& };:",
        "while :; do :; done",
        "for a in {1..999}; do for b in {1..999}; do echo; done; done",
        "shopt -s globstar; echo **/**/**/**/**/x",
        "ln -s a a; echo > a/a",
        "cat /dev/zero | sh",
        "echo aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa | grep -qE '(a+)+b'",
    ],
)
def test_what_follows_an_explosion_is_still_followed(shop, explosion):
    assert shop.decision(explosion) is None
    assert shop.decision(explosion + WRITE) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "a=x;" + "a=$a$a;" * 80,
        "f0(){ :; };" + "".join(f"f{n + 1}(){{ f{n}; f{n}; }};" for n in range(50)) + "f50;",
        "a;" * 400_000,
        ")do f() " * 50_000,
        "rsync " + "-a docs/ " * 4_000 + "build;",
        "echo 'never closed\n",
        "ls\n)\n",
    ],
    ids=["doubling", "calls", "long", "garbage", "options", "quote", "bracket"],
)
def test_what_cannot_be_followed_is_denied_only_if_it_names_something_guarded(shop, command):
    assert shop.decision(f"{command} cat README.md") is None
    assert shop.decision(f"{command} cat {AUTH}") == "deny"
    assert shop.decision(f"{command} rapid approve") == "deny"


@pytest.mark.parametrize("reader", ["grep -rl x {}", "cat {}", "tar xf {}", "unzip -o {}"])
def test_a_file_with_no_size_is_never_opened(shop, monkeypatch, reader):
    """The kernel's files look like this one, and reading some of them waits for ever."""
    opened, real_open = [], io.open

    def recording(file, *args, **options):
        opened.append(os.path.basename(str(file)))
        return real_open(file, *args, **options)

    shop.write_all({"sizeless": "", "sized": "x"})
    for opener in ("builtins.open", "io.open", "tarfile.bltn_open"):
        monkeypatch.setattr(opener, recording)
    for name in ("sizeless", "sized"):
        shop.decision(f"{reader.format(name)} | xargs rm")
    assert "sizeless" not in opened
    assert "sized" in opened


def test_statements_before_a_syntax_error_are_judged(shop):
    assert shop.decision(f"cat {AUTH}\necho (") is None
    assert shop.decision(f"ls{WRITE}\necho (") == "deny"


@pytest.mark.parametrize("form", ["! case a in a) {};; esac", "! if a; then {}; fi", "! { {}; }"])
def test_a_negated_compound_command_is_read(shop, form):
    assert shop.decision(form.replace("{}", f"cat {AUTH}")) is None


def test_searching_a_large_tree_for_a_glob_leaves_time_for_the_rest(shop):
    shop.write("rapid.toml", '[guard]\nprotect = ["**/*.no-such-suffix"]')
    reason = verdict(shop.before(f"cp -r {sys.prefix} build{WRITE}"))[1]
    assert reason.startswith("openspec/specs is among")
    assert "approved specs" in verdict(shop.before("rm -r openspec"))[1]


def test_an_explosive_word_is_judged_by_its_start(shop):
    assert shop.decision("touch openspec/{x,specs}/" + "{a,b}" * 40) == "deny"


@FUZZ
@given(st.lists(st.tuples(PIECES, st.sampled_from([" ", " ", ""])), max_size=25))
def test_no_text_crashes_the_forecast_or_hides_an_earlier_write(shop, pieces):
    text = "".join(piece + gap for piece, gap in pieces)
    assert shop.decision(text) in (None, "ask", "deny")
    assert shop.decision(f"ls{WRITE}\n{text}") == "deny"
