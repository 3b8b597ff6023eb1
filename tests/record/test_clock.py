import asyncio

from harness.record.observers.clock import RunClock


def test_pauses_that_overlap_are_left_out_once(monkeypatch):
    now, clock = [0], RunClock()
    monkeypatch.setattr("harness.record.observers.clock.time.monotonic", lambda: now[0])
    now[0] += 1
    with clock.paused():
        now[0] += 10
        with clock.paused():
            now[0] += 100
        assert clock.now() == 1
    now[0] += 2
    assert clock.now() == 3


def test_the_time_limit_passes_only_while_the_clock_runs():
    async def race():
        clock = RunClock()
        with clock.paused():
            held_up = await clock.wait(asyncio.ensure_future(asyncio.sleep(0.05)), 0.001)
        return held_up, await clock.wait(asyncio.Future(), 0.001)

    assert asyncio.run(race()) == (True, False)
