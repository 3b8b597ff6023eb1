import pytest

from harness.evidence.events import Order, Ran, Shown, Spawned, order


@pytest.mark.parametrize(
    ("result", "other", "expected"),
    [
        ("1.1", Spawned(call="1.2"), Order.BEHIND),
        ("1.1", Ran(call="1.2/3.1"), Order.BEHIND),
        ("1.1", Shown(call="1.2"), Order.PARALLEL),
        ("1.1/1.1", Spawned(call="1.2"), Order.PARALLEL),
        ("1.1", Spawned(call="2.1"), Order.AHEAD),
    ],
)
def test_a_result_is_shown_after_all_the_calls_of_its_turn(result, other, expected):
    assert order(Shown(call=result), other) is expected
