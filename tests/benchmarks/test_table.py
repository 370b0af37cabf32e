from benchmarks import table
from benchmarks.harness import Cost, Figure, Size


def route(case, size, seconds, queries=5):
    return Figure("Chart", "page", size, size.name.lower(), Cost(seconds, None, 100, queries), case=case)


ROUTES = [
    route("GET /a/", Size.SMALL, 0.09),
    route("GET /a/", Size.LARGE, 0.1, queries=50),
    route("GET /b/", Size.SMALL, 0.002),
    route("GET /b/", Size.LARGE, 1.5),
]


def rows(figures, lists_all=False):
    return table.markdown(figures, table.by_the_clock, lists_all=lists_all).splitlines()[2:]


def test_a_feature_is_shown_by_the_route_that_is_slowest_on_the_large_input():
    assert rows(ROUTES) == ["| Chart, worst of 2: `GET /b/` | page | small → large | 2.0 ms | 1.5 s | 100 | 5 |  |"]
    assert len(rows(ROUTES, lists_all=True)) == 2


def test_slow_routes_and_growing_queries_are_named_even_where_the_table_hides_them():
    assert list(table.gaps(ROUTES, table.by_the_clock)) == ["GET /a/ goes from 5 queries to 50", "GET /b/ takes 1.5 s"]


def test_a_baseline_is_compared_in_the_direction_that_it_differs():
    faster, slower = (Figure(str(n), "job", Size.LARGE, "", Cost(n), ("Plain", Cost(2))) for n in (1, 6))
    first, second = rows([faster, slower])
    assert "Plain, 2.0 s: 2.0× as fast" in first and "3.0× as long" in second
