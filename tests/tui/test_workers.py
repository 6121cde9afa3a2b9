import threading
from queue import SimpleQueue

from jobterm.tui.workers import SerialWorkers


def test_a_worker_works_in_order_on_one_thread_that_ends_with_it():
    workers, results = SerialWorkers(lambda callback: callback()), SimpleQueue()
    threads = set()
    for number in range(50):
        workers.submit("one", lambda n=number: (n, threading.current_thread()), results.put, print)
    for number in range(50):
        done, thread = results.get(timeout=60)
        assert done == number
        threads.add(thread)
    workers.close()
    [thread] = threads
    thread.join(60)
    assert not thread.is_alive()


def test_a_worker_that_hangs_holds_up_no_other_and_drops_what_is_out_of_date():
    workers, results = SerialWorkers(lambda callback: callback()), SimpleQueue()
    began, freed = threading.Event(), threading.Event()
    workers.submit("slow", lambda: began.set() or freed.wait(), results.put, print)
    began.wait(60)
    for name in ("stale", "latest"):
        workers.submit("slow", name.upper, results.put, print, latest_only=True)
    workers.submit("quick", lambda: 1 / 0, print, results.put)
    assert isinstance(results.get(timeout=60), ZeroDivisionError)
    freed.set()
    assert [results.get(timeout=60), results.get(timeout=60)] == [True, "LATEST"]
    workers.close()
