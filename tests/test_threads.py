import threading

import pytest

from tongue_jax.threads import MAX_WORKERS, WAITING_ITEMS, map_in_lanes, map_in_threads


def test_results_come_in_order_though_a_later_one_is_ready_first():
    later_done = threading.Event()

    def square(number):
        assert number != 1 or later_done.wait(30)
        if number > 1:
            later_done.set()
        return number**2

    assert list(map_in_threads(square, iter(range(1, 100)), False, True)) == [
        number**2 for number in range(1, 100)
    ]


def test_a_tracker_that_follows_the_last_frame_gets_them_in_order():
    seen = []

    def note(number):
        threading.Event().wait(0.001 * (number % 3))
        seen.append(number)
        return number

    assert list(map_in_threads(note, iter(range(1, 60)), True, True)) == seen == list(range(1, 60))


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("in_order", [False, True])
def test_few_frames_are_held_however_slow_the_tracker(in_order, quick):
    done, held = [], []

    def items():
        for number in range(1, 60):
            held.append(number - len(done))
            yield number

    def slow(number):
        threading.Event().wait(0.002)
        done.append(number)

    assert len(list(map_in_threads(slow, items(), in_order, quick))) == 59
    assert max(held) <= MAX_WORKERS + WAITING_ITEMS


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("in_order", [False, True])
def test_a_fault_in_reading_comes_after_the_frames_before_it_and_leaves_no_thread(in_order, quick):
    def items():
        yield from range(1, 6)
        raise OSError("cut off")

    results, before = [], threading.active_count()
    with pytest.raises(OSError, match="cut off"):
        results.extend(map_in_threads(str, items(), in_order, quick))
    assert results == list("12345")
    assert threading.active_count() <= before


def test_lanes_keep_their_own_order_run_side_by_side_and_stay_near_the_caller():
    seen, later_done = ([], []), threading.Event()

    def note(lane, number):
        assert number or later_done.wait(30)
        later_done.set()
        seen[lane].append(number)
        return number

    results = map_in_lanes(note, ((number // 3 % 2, number) for number in range(60)), 2, ahead=6)
    assert [next(results) for _ in range(20)] == list(range(20))
    results.close()
    assert all(lane == sorted(lane) for lane in seen)
    assert max(map(max, seen)) < 20 + 6
