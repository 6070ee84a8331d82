"""Other threads, Ctrl-C and forks."""

import faulthandler
import multiprocessing
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import crosspose
from crosspose import KISSME, Gallery, Index, Model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and named pipes")


def train_from_a_pipe():
    """The native module waits for the pipe's writer, so the call lasts just as long as the test wants."""
    return crosspose.train("set.csv", vectors=np.eye(2), method="nearest")


@pytest.fixture
def piped_manifest():
    os.mkfifo("set.csv")
    # With the GIL held the test would hang, and this says where.
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


def test_python_runs_during_native_work(piped_manifest):
    with ThreadPoolExecutor() as pool:
        training = pool.submit(train_from_a_pipe)
        with open("set.csv", "w") as pipe:
            pipe.write("identity\na\nb\n")
        assert isinstance(training.result(), Model)


def test_ctrl_c_is_heard_during_native_work(piped_manifest):
    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    heard = threading.Event()

    def interrupt():
        with open("set.csv", "w"):
            os.kill(os.getpid(), signal.SIGINT)
            heard.wait()

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        train_from_a_pipe()
    heard.set()


def test_a_cancelled_enrolment_adds_nothing(data):
    gallery, task = Gallery("a.gallery", KISSME().fit(*data)), crosspose._native.Task(crosspose._task._keywords())
    task.cancel()
    with pytest.raises(ValueError, match="cancelled"):
        gallery._opened.enroll(task, crosspose._samples.gather(data.X, {}, data.y), False)
    assert len(gallery) == 0


def test_eight_threads_share_a_gallery_while_another_process_enrols(cli, data, unseen):
    gallery = Gallery("a.gallery", KISSME().fit(*data))

    def enrol_and_find(row):
        gallery.enroll(data.X[row], data.y[row])
        return gallery.identify(data.X[row])[0].identity

    with ThreadPoolExecutor(9) as pool:
        other = pool.submit(cli, f"enroll a.gallery {cli.write('late', unseen)} --identity late")
        while not other.done():
            assert list(pool.map(enrol_and_find, range(0, 84, 6))) == list(map(str, range(14)))
    assert other.result() and gallery.identify(unseen.X[0])[0].identity == "late"


def nearest_rows(X):
    return Index(X).search(X, 1)[1].ravel().tolist()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_threads_of_its_own():
    X = np.random.default_rng(0).normal(size=(2000, 8))
    expected = nearest_rows(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(nearest_rows, [X]).get(timeout=60) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_shares_a_gallery_and_loses_no_enrolment(cli, data, unseen):
    gallery = Gallery("a.gallery", KISSME().fit(*data))
    gallery.enroll(data.X[0], "parent")
    context = multiprocessing.get_context("fork")
    may_enrol = context.Event()

    def child():
        own = Gallery("a.gallery")
        may_enrol.wait()
        own.enroll(data.X[6], "child")
        assert gallery.identify(data.X[6])[0].identity == "child"

    process = context.Process(target=child, daemon=True)
    process.start()
    gallery.close()
    cli(f"enroll a.gallery {cli.write('late', unseen)} --identity command")
    may_enrol.set()
    process.join(60)
    assert process.exitcode == 0 and Gallery("a.gallery").identities() == {"child": 1, "command": 84, "parent": 1}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_never_hangs_in_a_network_that_its_parent_ran():
    # Its name must not be taken for the features of that name.
    shutil.copy(Path(__file__).parents[2] / "features/tests/fixtures/tiny.onnx", "dinov2.onnx")
    frame = np.zeros((8, 8, 3), np.uint8)
    expected = crosspose.extract(frame, "onnx:dinov2.onnx")

    def child():
        assert np.array_equal(crosspose.extract(frame, "onnx:dinov2.onnx"), expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(20)
    assert process.exitcode == 0 and expected.shape == (1, 5)
