import pytest
from _engine.base.durations import seconds
from _engine.base.errors import RoostError


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (90, 90),
        ("0", 0),
        (" 1.5 ", 1.5),
        ("10m", 600),
        ("10 min", 600),
        ("1h30m", 5400),
        ("2 Days", 172800),
        ("1w", 604800),
    ],
)
def test_as_people_write_them(written, meant):
    assert seconds("min_age", written) == meant


@pytest.mark.parametrize("written", ["", "soon", "10M", "1:30", "1,5h", "10m5", "-5m", "nan", "inf", True, None, [1]])
def test_what_is_ambiguous_is_named(written):
    with pytest.raises(RoostError, match=r"min_age: .* is not a length of time"):
        seconds("min_age", written)
