"""Threads, signals and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import pytest
from conftest import COMMAND, SONG

import moodnet

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and forks")

# Hours of work, so that only a stop ends a test.
SONGS = 200_000


def test_another_thread_runs_during_a_call():
    """With this interval, Python switches threads only where one lets go of the GIL."""
    started, has_run = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: started.wait() and has_run.set())
    moodnet.descriptors(SONG)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        started.set()
        moodnet.descriptors(SONG)
        assert has_run.is_set()
    finally:
        sys.setswitchinterval(usual)
        thread.join()


@pytest.mark.parametrize(
    "call",
    [
        f"analyze_table([{str(SONG)!r}] * {SONGS})",
        "train(sys.argv[1], recipe='moodnet-4-audio', epochs=9999, labels='status', split='none')",
    ],
)
def test_ctrl_c_raises_and_the_work_ends(call, labelled):
    script = f"""
import os, signal, sys, threading, time, moodnet
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    moodnet.{call}
except KeyboardInterrupt:
    while True:
        spent = time.process_time()
        time.sleep(0.3)
        if time.process_time() - spent < 0.01:
            sys.exit(42)
"""
    done = subprocess.run([sys.executable, "-c", script, labelled], timeout=120, check=False)
    assert done.returncode == 42


def test_an_exception_in_the_progress_callback_ends_the_call():
    with pytest.raises(ZeroDivisionError):
        moodnet.analyze_files([SONG] * SONGS, progress=lambda *_: 1 / 0)


def test_ctrl_c_ends_the_command():
    with subprocess.Popen(
        [*COMMAND, "analyze", "--format", "csv", *[SONG.name] * 20_000],
        cwd=SONG.parent,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def voice_of(song):
    return moodnet.separate(song)[0].sum()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_can_run_a_network():
    expected = voice_of(SONG)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(voice_of, [SONG]).get(120) == expected
