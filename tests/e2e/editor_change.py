"""A change of 15 files for a person to review: every gate passes, and it has things to find."""

from tests.e2e import editor_project as shop
from tests.e2e.editor_project import CHANGE, DELTA, TASKS
from tests.support.person import approve

CONFIG = shop.CONFIG + '\n[gates.tests]\ncommand = "python -m pytest -q"\n'
CART, DISCOUNTS, CART_TESTS = "shop/cart.py", "shop/discounts.py", "tests/test_cart.py"
DELETED, RENAMED, BINARY = "shop/vouchers.py", "shop/money.py", "docs/banner.png"
MONEY = '''"""Amounts are whole cents."""


def format_cents(cents):
    return f"{cents // 100}.{cents % 100:02}"
'''
BEFORE = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "README.md": "# Shop\n\nA cart, and its receipt.\n",
    "shop/__init__.py": "",
    "shop/amounts.py": MONEY,
    DELETED: '"""Paper vouchers, which the till no longer takes."""\n\nVOUCHERS = []\n',
    CART: '''"""The shopping cart."""

FREE_SHIPPING_FROM = 5000


def shipping(subtotal):
    if subtotal >= FREE_SHIPPING_FROM:
        return 0
    return 500


def total(prices):
    subtotal = sum(prices)
    return subtotal + shipping(subtotal)
''',
    "shop/receipt.py": '''"""What the customer is sent."""

from shop.amounts import format_cents
from shop.cart import total


def receipt(prices):
    return f"Total: {format_cents(total(prices))}"
''',
    CART_TESTS: """from shop.cart import total


def test_two_items():
    assert total([300, 400]) == 1200


def test_shipping_is_free_for_a_large_order():
    assert total([5000]) == 5000
""",
    "tests/test_receipt.py": """from shop.receipt import receipt


def test_receipt():
    assert receipt([300]) == "Total: 8.00"
""",
}
SPEC = {
    DELTA: """## ADDED Requirements

### Requirement: Discount codes
The system SHALL take a code's percentage off the total.

#### Scenario: A known code
- **WHEN** the customer enters WELCOME
- **THEN** the items cost 10% less

#### Scenario: An expired code
- **WHEN** the customer enters a code after its last day
- **THEN** the total stays as it was
"""
}
WORK = {
    "README.md": "# Shop\n\nA cart with discount codes, and its receipt.\n",
    BINARY: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    RENAMED: MONEY,
    "shop/codes.py": '"""Each code\'s percentage."""\n\nCODES = {"WELCOME": 10, "SUMMER": 25}\n',
    DISCOUNTS: '''"""Discount codes."""

from shop.codes import CODES


def discount(subtotal, code):
    if code == "STAFF":
        return subtotal // 2
    return subtotal * CODES.get(code, 0) // 100
''',
    CART: BEFORE[CART]
    .replace("FREE", "from shop.discounts import discount\n\nFREE", 1)
    .replace("total(prices)", "total(prices, code=None)")
    .replace("sum(prices)\n", "sum(prices)\n    subtotal -= discount(subtotal, code)\n")
    .replace("subtotal >= FREE", "subtotal > FREE"),
    "shop/receipt.py": BEFORE["shop/receipt.py"]
    .replace("from shop.amounts import format_cents\n", "")
    .replace("import total\n", "import total\nfrom shop.money import format_cents\n")
    .replace("(prices)", "(prices, code)")
    .replace("receipt(prices, code)", "receipt(prices, code=None)"),
    CART_TESTS: "import pytest\n\n"
    + BEFORE[CART_TESTS].replace("def test_ship", '@pytest.mark.skip("flaky")\ndef test_ship'),
    "tests/test_discounts.py": """from shop.cart import total


def test_a_known_code():
    assert total([1200, 800], "WELCOME") == 2300
""",
    "tests/test_receipt.py": BEFORE["tests/test_receipt.py"]
    + """

def test_receipt_with_a_code():
    # Scenario: A known code
    assert receipt([1000], "WELCOME") == "Total: 14.00"
""",
}
# What the agent does about the review's comments.
MENDED = {
    CART: WORK[CART].replace("subtotal > FREE", "subtotal >= FREE"),
    CART_TESTS: BEFORE[CART_TESTS],
    "tests/test_discounts.py": WORK["tests/test_discounts.py"]
    + """

def test_an_expired_code():
    assert total([1200, 800], "SPRING") == 2500
""",
}


def build(project):
    """Take a run as far as its final approval."""
    project.write_all(BEFORE)
    shop.propose(shop.create(project, CONFIG)).write_all(SPEC)
    approve(project, "spec")
    project.write_all(WORK)
    for gone in (DELETED, "shop/amounts.py"):
        (project.root / gone).unlink()
    project.write(TASKS, project.read(TASKS).replace("[ ]", "[x]"))
    return sign_off(project)


def mend(project):
    project.write_all(MENDED)
    return sign_off(project)


def sign_off(project):
    """The first sign-off hands the agent what the probe found; the second leaves it to a person."""
    for _ in range(2):
        probe = shop.succeed(project, "check", "--signoff", "--json").json["probe"]
        if shop.next_kind(project) == "await_approval":
            if any(each["status"] == "partial" for each in probe["probes"]):  # A busy machine.
                project.rapid("probe", "--budget", "150")
            return project
    raise AssertionError(f"The run for {CHANGE} does not wait for its final approval.")
