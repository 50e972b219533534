import io
import os
import shutil
import socket
import sys
import time
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import refusal
from PIL import Image
from review_results import arc, write_results

import tongue_jax as tj
from tongue_jax.workflows.corrections import with_corrections
from tongue_jax.workflows.labels import read_labels

pytest.importorskip("flask")

from werkzeug.test import Client

from tongue_jax.review import owners
from tongue_jax.review.adapting import Adapting
from tongue_jax.review.app import create_app
from tongue_jax.review.results import Results
from tongue_jax.review.server import listening

FRAMES = [2, 3, 4, 30, 47]


def client_of(folder):
    client = create_app(Results(folder), Adapting(1)).test_client()
    client.api = lambda route, json=None, id="anna/clip", **query: client.open(
        f"/api/{route}", method="GET" if json is None else "POST", json=json, query_string={"id": id} | query
    )
    return client


@pytest.fixture
def table(tmp_path, clip):
    contours = np.stack([arc(100 + frame, 20) for frame in FRAMES])
    return write_results(
        tmp_path / "out" / "anna" / "clip.csv", Path(shutil.copy(clip, tmp_path)), contours, FRAMES
    )


@pytest.fixture
def client(table):
    return client_of(table.parents[1])


def edit(client, frame, radius, revision=None, **query):
    value = radius and {"action": "edited", "points": arc(radius).tolist(), "visible": [True] * 32}
    return client.api("edit", {"item": f"frame:{frame}", "revision": revision, "value": value}, **query)


def picture(response):
    return np.asarray(Image.open(io.BytesIO(response.data)).convert("L"), float)


def test_each_row_has_its_own_frame_and_contour_in_any_order(client, speech):
    overview, contours = client.api("recording").json, client.api("contours", first=0).json["contours"]
    assert overview["frames"] == FRAMES
    for row in (4, 0, 3, 2, 1):
        shown = picture(client.api("picture", key=overview["keys"][row]))
        errors = np.abs(speech.frames - shown).mean((1, 2))
        assert errors.argmin() == FRAMES[row] and errors.min() < 4
        np.testing.assert_allclose(contours[row]["points"], arc(100 + FRAMES[row]), atol=0.1)


def test_a_table_that_a_spreadsheet_saved_shows_the_same(client, table):
    before = client.api("contours", first=0).json
    table.write_text(table.read_text().replace(",", ";").replace(".", ","), "utf-16")
    after = client.api("contours", first=0).json
    assert after["contours"] == before["contours"] and after["version"] != before["version"]


def test_images_keep_their_corrections_when_their_folder_grows(tmp_path, speech):
    (tmp_path / "stills").mkdir()
    for number in (1, 2):
        Image.fromarray(speech.frames[number]).save(tmp_path / "stills" / f"{number}.png")
    names, contours = np.array(["0.png", "1.png", "2.png"]), np.stack([arc(100)] * 3)
    table = write_results(tmp_path / "out" / "a.csv", tmp_path / "stills", contours[1:], image=names[1:])
    Image.fromarray(speech.frames[0]).save(tmp_path / "stills" / "0.png")
    client = client_of(table.parent)
    np.testing.assert_array_equal(picture(client.api("picture", id="a", key="1.png")), speech.frames[1])
    assert edit(client, "1.png", 120, id="a").status_code == 200
    write_results(table, tmp_path / "stills", contours, image=names)
    assert with_corrections(tj.read_contours(table)).corrected.tolist() == [False, True, False]
    labels = read_labels(table.parent / "corrections" / "a.csv")
    np.testing.assert_array_equal(
        next(labels.recording.frames_at(labels.numbers.tolist())).pixels, speech.frames[1]
    )


def test_edits_are_labels_and_leave_the_results_alone(client, table):
    before = table.read_bytes()
    saved = edit(client, 30, 120).json
    labels = read_labels(table.parent / "corrections" / "clip.csv")
    assert labels.numbers.tolist() == [30] and table.read_bytes() == before
    np.testing.assert_allclose(labels.contours[0], arc(120), atol=1e-3)
    assert client.api("recordings").json == [{"id": "anna/clip", "frames": 5, "quality": 0.8, "checked": 1}]
    assert client.api("export").text.count(",true\n") == 20
    assert edit(client, 30, None, saved["revision"]).status_code == 200
    assert not (table.parent / "corrections" / "clip.csv").exists()


def test_an_edit_of_an_outdated_frame_is_refused_even_by_another_server(client, table):
    other, first = client_of(table.parents[1]), edit(client, 30, 120).json
    refused = edit(other, 30, 125)
    assert refused.status_code == 409 and refused.json["current"]["value"] == first["value"]
    assert edit(other, 30, 120).status_code == 200
    assert edit(other, 30, 125, first["revision"]).status_code == 200
    assert edit(client, 30, None, first["revision"]).status_code == 409


def test_servers_that_save_at_once_lose_nothing(client, table):
    with ThreadPoolExecutor(len(FRAMES)) as pool:
        list(pool.map(lambda frame: edit(client_of(table.parents[1]), frame, 50 + frame), FRAMES))
    assert client.api("edits").json["items"].keys() == {"ruler", "palate", *(f"frame:{n}" for n in FRAMES)}


def test_a_save_that_fails_says_so_and_keeps_the_earlier_ones(client, table):
    edit(client, 2, 120)
    (table.parent / "corrections" / ".partial-clip.csv").mkdir()
    assert "could not be written" in edit(client, 3, 120).json["error"]
    assert client.api("edits").json["items"].keys() == {"ruler", "palate", "frame:2"}


def test_a_damaged_file_of_corrections_is_not_written_over(client, table):
    edit(client, 2, 120)
    file = table.parent / "corrections" / "clip.csv"
    file.write_text(damaged := file.read_text().replace("clip,2,", "clip,two,", 1))
    assert "line 2" in edit(client, 3, 120).json["error"]
    assert "line 2" in client.api("recordings").json[0]["problem"]
    assert file.read_text() == damaged


@pytest.mark.parametrize(
    ("item", "value"),
    [
        ("frame:5", {"action": "no tongue", "points": None, "visible": None}),
        ("frame:2", {"action": "edited", "points": [[1, 2]], "visible": [True]}),
        ("frame:2", {"action": "edited", "points": [[1, None]] * 32, "visible": [True] * 32}),
        ("frame:2", {"action": "=1+1", "points": [[1, 2]] * 32, "visible": [True] * 32}),
        ("frame:2", 7),
        ("ruler", {"ends": [[1, 1], [1, 1]], "mm": 10}),
        ("ruler", {"ends": [[1, 1], [1, 11]], "mm": -1}),
        ("palate", "roof"),
        ("../clip", None),
    ],
)
def test_senseless_edits_are_refused(client, table, item, value):
    assert client.api("edit", {"item": item, "revision": None, "value": value}).status_code == 400
    assert not list(table.parent.glob("corrections/clip*"))


def test_the_palate_gets_its_file_once_there_is_a_scale(client, table):
    file = table.parent / "corrections" / "clip.palate.txt"
    client.api("edit", {"item": "palate", "revision": None, "value": [[160, 80], [260, 130]]})
    assert not file.exists()
    client.api("edit", {"item": "ruler", "revision": None, "value": {"ends": [[5, 5], [5, 105]], "mm": 40}})
    np.testing.assert_allclose(tj.read_palate(file), [[0, 60], [40, 40]])


def test_a_trace_runs_from_the_root_whichever_way_it_was_drawn(client):
    np.testing.assert_allclose(
        client.api("trace", {"points": arc(90, 9)[::-1].tolist()}).json, arc(90), atol=0.3
    )


def test_sound_and_its_spectrogram_are_on_the_frames_clock(client, tmp_path):
    times = np.arange(16_000) / 16_000
    tone = (9000 * np.sin(2 * np.pi * 2000 * times) * (times > 0.5)).astype("<i2")
    with wave.open(str(tmp_path / "clip.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(tone.tobytes())
    assert client.api("sound").data == (tmp_path / "clip.wav").read_bytes()
    shown = picture(client.api("spectrogram", start=0.25, end=1.25, columns=4))
    assert (shown.max(0) > 200).tolist() == [False, True, True, False]
    assert shown[:, 1].argmax() / len(shown) == pytest.approx(1 - 2000 / 8000, abs=0.02)


def test_a_damaged_textgrid_is_named_and_the_frames_still_open(client, tmp_path):
    (tmp_path / "clip.TextGrid").write_text("words")
    assert "clip.TextGrid" in client.api("recording").json["notes"][0]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_and_hosts_are_refused(client, table, headers):
    body = {"item": "palate", "revision": None, "value": [[0, 0], [50, 50]]}
    assert client.post("/api/edit?id=anna/clip", json=body, headers=headers).status_code in (400, 403)
    for path in ("/", "/static/main.js", "/api/recordings", "/api/picture?id=anna/clip&key=2"):
        assert client.get(path, headers=headers).status_code in (400, 403)
        assert client.get(path, headers={"Origin": "http://localhost"}).status_code == 200
    assert not (table.parent / "corrections").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
def test_another_user_of_the_computer_is_hung_up_on(monkeypatch):
    with listening(0) as listener:
        with socket.create_connection(listener.getsockname()) as own, listener.accept()[0] as served:
            assert served.getpeername() == own.getsockname()
        monkeypatch.setattr(owners, "ROOT", None)
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        with socket.create_connection(listener.getsockname()) as foreign:
            with pytest.raises(ConnectionAbortedError):
                listener.accept()
            assert foreign.recv(1) == b""


def test_where_owners_are_unknown_only_the_secret_address_is_served(client, table, tmp_path, monkeypatch):
    monkeypatch.setattr(owners, "SOCKET_TABLES", tmp_path / "none")
    monkeypatch.setattr(owners, "SECRET_FILE", tmp_path / "settings" / "secret")
    app, path = owners.for_owner(client.application)
    served, body = Client(app), {"item": "palate", "revision": None, "value": [[0, 0], [50, 50]]}
    for guess in ("/", "//", f"{path[:-2]}/", f"/{'0' * 32}/"):
        for route in ("", "static/main.js", "api/recordings", "api/picture?id=anna/clip&key=2"):
            refused = served.get(guess + route)
            assert refused.status_code == 403 and path[1:-1] not in refused.text
            assert served.get(path + route).status_code == 200
        assert served.post(f"{guess}api/edit?id=anna/clip", json=body).status_code == 403
    assert not (table.parent / "corrections").exists()
    assert owners.for_owner(client.application)[1] == path
    assert sys.platform == "win32" or owners.SECRET_FILE.stat().st_mode & 0o077 == 0
    owners.SECRET_FILE.unlink()
    assert owners.for_owner(client.application)[1] != path


def test_only_this_runs_files_are_served(client, tmp_path, clip):
    write_results(tmp_path / "other.csv", clip, np.stack([arc(100)]))
    for name in ("../other", str(tmp_path / "other"), "anna/../../other"):
        assert client.api("export", id=name).status_code == 400
    assert client.api("picture", key="../../clip.mp4").status_code == 400
    for path in ("/static/../app.py", "/static/%2e%2e/app.py", "/anna/clip.csv"):
        assert client.get(path).status_code == 404


def test_adapting_says_why_it_cannot_start(client):
    client.api("adapt", {"wholeFolder": False})
    while (status := client.api("status").json["adapting"])["state"] == "running":
        time.sleep(0.01)
    assert status["state"] == "failed" and "No checked frame" in status["text"]


def test_the_command_names_what_is_wrong(tmp_path, table):
    (tmp_path / "empty").mkdir()
    assert "run `track`" in refusal("review", tmp_path / "empty")
    assert "is not a folder" in refusal("review", table)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("review", table.parent, "--port", taken.getsockname()[1])
