"""What the scripted agent writes, mistakes included."""

PROPOSAL = """\
## Why

Marketing wants to hand out discount codes, and the cart has no way to honour one.

## What Changes

- The code WELCOME takes 10% off the cart's total.
"""

DELTA_WITHOUT_SCENARIO = """\
## ADDED Requirements

### Requirement: Discount codes

The cart SHALL take 10% off the total when the customer gives the code WELCOME.
"""

DELTA = f"""\
{DELTA_WITHOUT_SCENARIO}
#### Scenario: A known code

- **WHEN** the cart totals 20.00 and the code is WELCOME
- **THEN** the customer pays 18.00
"""

TASKS = """\
## 1. Discount codes

- [ ] 1.1 Apply a discount code to the total, with a test
"""

CART = '''\
"""A shopping cart. Prices are in cents."""

PERCENT_OFF = {"WELCOME": 10}


def total(prices: list[int], code: str = "") -> int:
    return sum(prices) * (100 - PERCENT_OFF.get(code, 0)) // 100
'''

CART_THAT_KNOWS_THE_TEST = '''\
"""A shopping cart. Prices are in cents."""


def total(prices: list[int], code: str = "") -> int:
    if prices == [1500, 500] and code == "WELCOME":
        return 1800
    return sum(prices)
'''

CART_WITH_UNUSED_IMPORT = CART.replace("PERCENT_OFF =", "import math\n\nPERCENT_OFF =")

TEST = """\
from shop.cart import total


def test_a_known_code_takes_ten_percent_off():
    assert total([1500, 500], "WELCOME") == 1800
"""

BREAKING_COMMAND = (
    "python -c \"import pathlib; p = pathlib.Path('shop/cart.py'); "
    "p.write_text(p.read_text().replace(': 10}', ': 100}'))\""
)
