from shop.cart import total


def test_the_total_is_the_sum_of_the_prices():
    assert total([1200, 800]) == 2000
