import pytest

from rapid_core.probe.reading import paths
from rapid_core.probe.reading.change import changed_names, changed_tests, renames_in
from rapid_core.probe.reading.renames import apply_renames
from rapid_core.probe.reading.tests import claims
from rapid_core.probe.reading.tests import tests_in as find
from tests.probe.reading.changes import content, diffs, pytest_test, python

PYTHON = """
    from shop import total as sum_up

    @pytest.fixture
    def test_cart():
        return Cart()

    class TestTotals:
        def setup_method(self):
            reset()

        # Scenario: Empty cart
        @pytest.mark.slow
        async def test_empty(self, test_cart):
            '''Scenario: No items'''
            assert sum_up(test_cart) == 0  # Scenario: Zero

    class Helper:
        def test_like(self): ...
"""
TYPESCRIPT = """
    const make = (): Cart => new Cart();
    describe.each([1])("totals", () => {
      beforeEach(() => reset());
      /* Scenario: Empty cart */
      it.each([0])('isn\\'t %s', async () => {
        render(<Shop.Total cart={make()} />);
        await test.step("inner", () => {});
      });
    });
    /a/.test("b", () => {});
"""
GO = """
    // func TestOld(t *testing.T) {}
    // Scenario: Empty cart
    func TestEmpty(t *testing.T) {
    \tif Total(nil) != 0 {
    \t}
    }
    func TestMain(m *testing.M) {}
"""
RUST = """
    mod tests {
        // Scenario: Empty cart
        #[tokio::test]
        async fn empty() {
            assert_eq!(total(&[]), 0);
        }
    }
"""


@pytest.mark.parametrize(
    ("path", "source", "place", "calls"),
    [
        ("test_a.py", PYTHON, ("test_empty", ("TestTotals",), 12, 15), {"total", "Cart", "reset"}),
        ("a.test.tsx", TYPESCRIPT, ("isn't %s", ("totals",), 5, 8), {"Total", "Cart", "reset"}),
        ("a_test.go", GO, ("TestEmpty", (), 3, 6), {"Total"}),
        ("src/lib.rs", RUST, ("empty", (), 3, 6), {"total"}),
    ],
)
@pytest.mark.parametrize(
    "saved", [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")]
)
def test_the_tests_of_a_file(path, source, place, calls, saved):
    [test] = find(path, saved(content(source)))
    assert (test.name, test.suites, test.line, test.last_line) == place
    assert calls <= test.calls
    assert test.scenarios[0] == "Empty cart"


@pytest.mark.parametrize(
    ("scenario", "claimed"),
    [
        ("An empty cart", True),
        ("no ITEMS", True),
        ("Zero", True),
        ("Totals: empty", True),
        ("Empty cart with a coupon", False),
        ("Total", False),
        ("…", False),
    ],
)
def test_a_test_claims_a_scenario_by_comment_or_name(scenario, claimed):
    [test] = find("test_a.py", content(PYTHON))
    assert claims(test, scenario) == claimed


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("src/cart.py", "source"),
        ("src/latest.ts", "source"),
        ("django/testing/client.py", "source"),
        ("test_cart.py", "tests"),
        ("src/cart.spec.tsx", "tests"),
        ("test/cart.js", "tests"),
        ("cart_test.go", "tests"),
        ("tests/helpers.py", "support"),
        ("conftest.py", "support"),
        ("src/setupTests.ts", "support"),
        ("test/fixtures/app.js", "support"),
        ("src/__snapshots__/a.snap", "support"),
        ("data/cases.json", "support"),
        ("dist/cart.js", None),
        ("src/cart.d.ts", None),
        ("vitest.config.ts", None),
    ],
)
def test_what_a_file_is(path, kind):
    assert paths.is_source(path) == (kind == "source")
    assert paths.is_test_file(path) == (kind == "tests")
    assert paths.is_test_side(path) == (kind in ("tests", "support"))


def test_only_new_and_edited_tests_are_changed():
    moved, renamed, edited = (pytest_test(f"assert f({n}) == {n}", f"test_{n}") for n in (1, 2, 3))
    after = renamed.replace("test_2", "test_two") + edited.replace("== 3", "== 4")
    files = {
        "test_a.py": (moved + renamed + edited, after),
        "test_b.py": moved.replace("():", "() -> None:") + pytest_test("assert g()"),
    }
    found = [(changed.test.name, changed.is_new) for changed in changed_tests(diffs(files))]
    assert found == [("test_3", False), ("test_f", True)]
    assert renames_in(diffs(files)).tests == {
        ("test_a.py", "test_1"): ("test_b.py", "test_1"),
        ("test_a.py", "test_2"): ("test_a.py", "test_two"),
    }


CART = """
    LIMIT = 20
    class Cart:
        def __init__(self, items):
            self.rows = list(items)
        def total(self, tax=0):
            return min(LIMIT, sum(self.rows) * (1 + tax))
    def old(a, b):
        return a.merge(b)
"""


def test_renames_are_found_and_made_in_the_bases_tests():
    after = CART.partition("    def old")[0] + "    def unrelated():\n        return 7\n"
    for old, new in {"LIMIT": "CAP", "total": "price", "tax": "vat", "rows": "lines"}.items():
        after = after.replace(old, new)
    files = diffs({"shop/cart.py": (CART, after)})
    renames = renames_in(files)
    assert renames.names == {"LIMIT": "CAP", "total": "price", "rows": "lines"}
    assert renames.removed == {"old"}
    assert changed_names(files) == {"price", "unrelated"}
    test = b'patch("shop.cart.LIMIT"); assert c.total(tax=1) == other(tax=1) == "total"'
    assert apply_renames("test_a.py", test, renames) == (
        b'patch("shop.cart.CAP"); assert c.price(vat=1) == other(tax=1) == "total"'
    )


def test_a_renamed_module():
    source = "export const total = (a) => a + 1;\n"
    renames = renames_in(diffs({"src/cart.js": (source, None), "src/basket.js": source}))
    assert renames.files == {"src/cart.js": "src/basket.js"}
    test = b'import { total } from "../src/cart.js";'
    assert apply_renames("a.test.js", test, renames) == test.replace(b"cart", b"basket")


def test_a_name_that_is_kept_as_an_alias_is_not_renamed():
    after = python("return x * 2", "def g(x):") + "f = g\n"
    assert renames_in(diffs({"a.py": (python("return x * 2"), after)})).names == {}
