"""FA*IR from its definition, in exact arithmetic, and the response that it implies."""

from fractions import Fraction
from functools import cache
from math import comb

from integration.support.web import comparable, hits


@cache
def minimum_counts(k, share, alpha="0.1"):
    """The strictest table that a random ranking fails with probability at most alpha."""
    p, alpha = Fraction(str(share)), Fraction(alpha)
    if p in (0, 1):
        return [0] * k

    def cdf(x, n):
        return sum(comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(x + 1))

    cdfs = [[cdf(x, n) for x in range(n + 1)] for n in range(1, k + 1)]

    def fail_probability(table):
        alive = {0: Fraction(1)}
        for minimum in table:
            counts = range(minimum, max(alive) + 2)
            alive = {c: alive.get(c, 0) * (1 - p) + alive.get(c - 1, 0) * p for c in counts}
        return 1 - sum(alive.values())

    levels = sorted({value for row in cdfs for value in row if value <= alpha} | {0}, reverse=True)
    tables = ([sum(value <= level for value in row) for row in cdfs] for level in levels)
    return next(table for table in tables if fail_probability(table) <= alpha)


def fair_positions(protected, share, k=20, window=100):
    """The fair order as positions in the plain one."""
    waiting, order = list(range(min(window, len(protected)))), []
    for minimum in minimum_counts(k, share)[: len(waiting)]:
        is_short = sum(protected[position] for position in order) < minimum
        lifted = [position for position in waiting if protected[position]] if is_short else []
        order.append((lifted or waiting)[0])
        waiting.remove(order[-1])
    return order + waiting + list(range(window, len(protected)))


def fair_hits(plain, is_protected, share, k=20, window=100):
    """The plain hits in the fair order, each showing the score of the place that it takes."""
    order = fair_positions([is_protected(hit) for hit in plain], share, k, window)
    return [{**plain[p], "_score": plain[place]["_score"]} for place, p in enumerate(order)]


def expected_response(cluster, index, body, is_protected, share, k=20, window=100, params=""):
    """The cluster's answer to the request, with the fair order's hits in the page."""
    start, size = body.get("from", 0), body.get("size", 10)
    deep = {**body, "from": 0, "size": max(window, start + size)}
    plain = hits(cluster.search(index, deep, params))
    response = comparable(cluster.search(index, body, params))
    response["hits"]["hits"] = fair_hits(plain, is_protected, share, k, window)[start:][:size]
    return response
