"""Real processes that are killed, a real full disk, and a real cap on memory. For POSIX systems."""

import multiprocessing
import os
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
from helpers import run
from PIL import Image
from recording_files import PARAMETERS, write_dicom, write_ult, write_video

from tongue_jax.cli import main
from tongue_jax.workflows.corpus import track_corpus

pytestmark = pytest.mark.system
COMMAND = [sys.executable, "-m", "tongue_jax", "track"]


@pytest.fixture(scope="module")
def corpus(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for number in range(12):
        (folder / f"speaker{number % 2}").mkdir(exist_ok=True)
        write_video(folder / f"speaker{number % 2}" / f"{number // 2}.mp4", speech.frames[2 * number :])
    return folder


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    subprocess.run([*COMMAND, corpus, "--out", out], check=True)
    return contents(out)


def contents(out, hidden=True):
    files = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if hidden or ".partial-" not in name}


def drafts(out):
    return {path for path, *_ in os.walk(out) if ".partial-" in path}


def wait_for_new_drafts(out, running):
    before = drafts(out)
    while running() and not drafts(out) - before:
        time.sleep(0.005)


def test_one_interrupt_stops_a_long_recording_and_leaves_nothing(speech, tmp_path):
    take, out = write_ult(tmp_path / "take.ult", speech), tmp_path / "out"
    os.truncate(take, 1000 * take.stat().st_size)
    # A child inherits an ignored signal, as from a runner in the background, but not a handled one.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, take, "--out", out])
    signal.signal(signal.SIGINT, before)
    wait_for_new_drafts(out, lambda: process.poll() is None)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 128 + signal.SIGINT
    assert not contents(out)


def test_twenty_kills_leave_only_whole_files_and_the_same_results(corpus, undisturbed, tmp_path, monkeypatch):
    # The command sets this too late for a preloaded NumPy, whose threads would change the last digit.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", os.environ.get("OPENBLAS_NUM_THREADS", "1"))
    context, out = multiprocessing.get_context("forkserver"), tmp_path / "out"
    context.set_forkserver_preload(["tongue_jax.workflows.corpus", "tongue_jax.io.video", "tongue_jax.cli"])
    random, kills = np.random.default_rng(0), 0
    while kills < 20:
        process = context.Process(target=main, args=(["track", str(corpus), "--out", str(out)],))
        process.start()
        # Most kills fall after the start-up, while results are being written.
        records = len(list(out.glob("speaker?/*.json")))
        wait_for_new_drafts(out, process.is_alive)
        while kills % 4 and process.is_alive() and len(list(out.glob("speaker?/*.json"))) == records:
            time.sleep(0.002)
        process.join(random.exponential(0.1))
        process.kill()
        process.join()
        if process.exitcode == 0:
            assert contents(out) == undisturbed
            shutil.rmtree(out)
        else:
            assert process.exitcode == -signal.SIGKILL
            assert contents(out, hidden=False).items() <= undisturbed.items()
            kills += 1
    subprocess.run([*COMMAND, corpus, "--out", out], check=True)
    assert contents(out) == undisturbed


def test_a_cluster_that_loses_a_worker_gives_the_same_results(corpus, undisturbed, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster:
        killed = []

        def kill_once(outcome, total):
            if not killed:
                killed.append(next(iter(cluster.workers.values())).pid)
                wait_for_new_drafts(
                    tmp_path / "out", lambda: len(list(tmp_path.glob("out/speaker?/*.json"))) < total
                )
                os.kill(killed[0], signal.SIGKILL)

        monkeypatch.chdir(tmp_path)
        outcomes = track_corpus(corpus, "out", scheduler=cluster.scheduler_address, finished=kill_once)
        assert killed
        assert all(outcome.report for outcome in outcomes)
        assert contents(tmp_path / "out") == undisturbed
        (tmp_path / "out" / "speaker1" / "3.csv").unlink()
        run("track", corpus, "--out", "out", "--scheduler", cluster.scheduler_address)
    assert contents(tmp_path / "out") == undisturbed


def test_a_run_that_fills_the_disk_resumes_when_there_is_room(corpus, undisturbed, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("A small disk needs Linux's user namespaces")
    track = shlex.join([*COMMAND, str(corpus), "--out", "disk/out"])
    script = (
        f"mkdir disk && mount -t tmpfs -o size=1500k tmpfs disk && ! {track} 2> said && cp -r disk/out full "
        f"&& mount -o remount,size=50m disk && {track} && cp -r disk/out resumed"
    )
    subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, check=True)
    (said,) = (tmp_path / "said").read_text().splitlines()
    assert "Free some space" in said
    assert {}.items() < contents(tmp_path / "full").items() < undisturbed.items()
    assert contents(tmp_path / "resumed") == undisturbed


def write_enormous_headers(folder):
    """Small files that claim many gigabytes, each with what its refusal must say."""
    frames = np.zeros((2, 48, 64), np.uint8)
    write_dicom(folder / "frames.dcm", frames, NumberOfFrames=2**31 - 1)
    write_dicom(folder / "sides.dcm", frames, Rows=65535, Columns=65535)
    content = bytearray(write_dicom(folder / "element.dcm", frames).read_bytes())
    struct.pack_into("<I", content, content.index(b"\x18\x00\x11\x60SQ") + 8, 2**32 - 2)
    (folder / "element.dcm").write_bytes(content)
    content = bytearray(write_video(folder / "sides.avi", frames, codec="rawvideo").read_bytes())
    struct.pack_into("<2I", content, content.index(b"strf") + 12, 16000, 16000)
    (folder / "sides.avi").write_bytes(content)
    content = bytearray(
        write_video(folder / "jpeg.avi", frames, codec="mjpeg", pixels="yuvj444p").read_bytes()
    )
    content = content.replace(struct.pack(">BHH", 8, 48, 64), struct.pack(">BHH", 8, 16000, 16000))
    (folder / "jpeg.avi").write_bytes(content)
    content = bytearray(write_video(folder / "frames.mp4", frames).read_bytes())
    struct.pack_into(">I", content, content.index(b"stsz") + 12, 2**28)
    (folder / "frames.mp4").write_bytes(content)
    Image.fromarray(frames[0]).save(folder / "sides.png")
    content = bytearray((folder / "sides.png").read_bytes())
    struct.pack_into(">2I", content, 16, 10**5, 10**5)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    (folder / "sides.png").write_bytes(content)
    (folder / "sides.ult").write_bytes(bytes(1000))
    (folder / "sides.param").write_text(PARAMETERS.format(scale=2.5).replace("=200", "=2000000000"))
    return sorted(path for path in folder.iterdir() if path.suffix != ".param")


def test_enormous_headers_are_refused_under_a_cap_on_memory(tmp_path):
    for path in write_enormous_headers(tmp_path):
        line = shlex.join([*COMMAND, str(path), "--out", str(tmp_path / "out")])
        ended = subprocess.run(["sh", "-c", f"ulimit -v 2000000 && {line}"], capture_output=True, text=True)
        (said,) = ended.stderr.splitlines()
        assert (ended.returncode, said.startswith(f"Error: {path.with_suffix('')}")) == (1, True)
    assert not (tmp_path / "out").exists()
