import threading
from queue import SimpleQueue

from jobterm.tui.lanes import Lanes


def test_a_lane_works_in_order_on_one_thread_that_ends_with_it():
    lanes, results = Lanes(lambda callback: callback()), SimpleQueue()
    threads = set()
    for number in range(50):
        lanes.submit("one", lambda n=number: (n, threading.current_thread()), results.put, print)
    for number in range(50):
        done, thread = results.get(timeout=60)
        assert done == number
        threads.add(thread)
    lanes.close()
    [thread] = threads
    thread.join(60)
    assert not thread.is_alive()


def test_a_lane_that_hangs_holds_up_no_other_and_drops_what_is_out_of_date():
    lanes, results = Lanes(lambda callback: callback()), SimpleQueue()
    began, freed = threading.Event(), threading.Event()
    lanes.submit("slow", lambda: began.set() or freed.wait(), results.put, print)
    began.wait(60)
    for name in ("stale", "latest"):
        lanes.submit("slow", name.upper, results.put, print, latest_only=True)
    lanes.submit("quick", lambda: 1 / 0, print, results.put)
    assert isinstance(results.get(timeout=60), ZeroDivisionError)
    freed.set()
    assert [results.get(timeout=60), results.get(timeout=60)] == [True, "LATEST"]
    lanes.close()
