import pytest

from ml.figures import Setup
from ml.xray.evaluation import films, heat


@pytest.mark.slow
def test_the_figures_count_every_film_and_find_the_heart(public_data):
    setup = Setup(public_data, "validation", limit=3)
    _, calibration, refused, _ = films(setup)
    assert sum(row[1] for row in calibration.rows) == 5 * refused.rows[0][1] > 0
    [table] = heat(setup)
    anchor, boxes, hits, _, by_chance = table.rows[0]
    assert (anchor, boxes) == ("Cardiomegaly", 3) and hits > by_chance
