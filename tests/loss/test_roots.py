import math

import pytest

from boostlab.loss.roots import falling_root


@pytest.mark.parametrize("guess", [1e-6, 0.6, 0.8, 3.0])
@pytest.mark.parametrize(
    ("slope", "root"),
    [
        (lambda c: 2 - math.exp(c), math.log(2)),
        (lambda c: 1 - c / 0.7, 0.7),
        (lambda c: math.copysign(1, 0.7 - c), 0.7),
        (lambda c: math.tanh(40 * (0.7 - c)), 0.7),
        (lambda c: math.exp(-10 * c), 3.0),
    ],
)
def test_the_root_is_found_from_any_guess(slope, root, guess):
    assert falling_root(slope, slope(0), guess, 3.0) == pytest.approx(root, rel=1e-9)


def test_a_smooth_slope_takes_three_evaluations_from_newtons_step():
    tried = []

    def slope(c):
        tried.append(c)
        return 1.02 - math.exp(c)

    assert falling_root(slope, 0.02, 0.02, 3.0) == pytest.approx(math.log(1.02), rel=1e-10)
    assert len(tried) <= 3
