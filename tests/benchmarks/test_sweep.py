from benchmarks.sweep import PLAN, every_request


def test_the_sweep_reaches_every_route_and_names_none_that_has_gone():
    timed = set(map(str, every_request()))  # It checks itself against the URL table.
    named = {*PLAN["fields"], *PLAN["for_administrators"]}
    assert not {one for one in named if not {one, one.replace(" ", " /api", 1)} & timed}
