"""A shopping cart. Prices are in cents."""


def total(prices: list[int]) -> int:
    return sum(prices)
