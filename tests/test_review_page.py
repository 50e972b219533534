"""The review page in real Chromium, against the real command."""

import shutil
import sys
import urllib.error
import urllib.request
import wave
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import polars as pl
import pytest
from helpers import mean_msd, run

import tongue_jax as tj
from tongue_jax.io.corrections import read_corrections
from tongue_jax.io.video_writer import video_writer
from tongue_jax.workflows.corrections import with_corrections

expect = pytest.importorskip("playwright.sync_api").expect
sys.path.append(str(Path(__file__).parents[1] / "experiments"))
import review_browser as ui  # noqa: E402

pytestmark = pytest.mark.system
PATIENCE_MS = 60_000
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def results(tmp_path_factory, speech):
    """One tracked recording with sound and a TextGrid. Each of its frames shows its number."""
    video = tmp_path_factory.mktemp("review") / "clip.mp4"
    with video_writer(video, 60) as write:
        for number in range(300):
            write(ui.numbered(speech.frames[number % len(speech.frames)], number))
    with wave.open(str(video.with_suffix(".wav")), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((9000 * np.sin(np.arange(40_000))).astype("<i2").tobytes())
    tier = f'"IntervalTier" "words" 0 5 3 0 2 "" 2 3 "{MARKUP}" 3 5 ""'
    video.with_suffix(".TextGrid").write_text(f'"ooTextFile"\n"TextGrid"\n0 5 <exists> 1\n{tier}\n')
    return tj.track_to_folder(video, video.parent / "results" / "first", region="0,0,319,239").table.parents[
        1
    ]


@pytest.fixture
def table(results, request):
    """A copy of the results for this test alone."""
    return Path(shutil.copytree(results / "first", results / request.node.name)) / "clip.csv"


@pytest.fixture(scope="module")
def address(results):
    with ui.review_server(results, "--port", 0, "--adapt-steps", 30) as (printed, _):
        yield printed


@pytest.fixture(scope="module")
def browser():
    with ui.chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser, address, table):
    """Opens the page. No script may fail, and nothing may be asked of another host."""
    context, faults = browser.new_context(viewport=ui.LAPTOP), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))

    def open_tab(frame=0, address=address):
        page = context.new_page()
        page.goto(f"{address}#{urlencode({'recording': f'{table.parent.name}/clip', 'frame': frame})}")
        ui.wait_for_frame(page, frame)
        return page

    yield open_tab
    context.close()
    assert not faults


def corrections(table):
    return read_corrections(table.parent / "corrections" / table.name)


def points(page):
    return np.array(ui.contour_on_screen(page)["points"])


def saved(page, verdict):
    expect(page.locator("#verdict")).to_have_text(verdict)
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("#saved")).to_have_text("All edits saved")


def drag(page, point=16, by=-30):
    before = ui.contour_on_screen(page)
    x, y = before["spots"][point]
    ui.stroke(page, [x, y], [x, y + by])
    expect(page.locator("#verdict")).to_have_text("edited")
    return np.array(before["points"]), [x, y + by]


def go(page, frame):
    page.fill("#frame", str(frame))
    page.keyboard.press("Enter")
    ui.wait_for_frame(page, frame)


def test_open_step_drag_undo_reload_and_find_the_edit(tab, table):
    page = tab()
    for key, frame in (("ArrowRight", 1), ("Shift+ArrowRight", 11), ("ArrowLeft", 10)):
        page.keyboard.press(key)
        ui.wait_for_frame(page, frame)
    automatic, dropped = drag(page)
    saved(page, "edited")
    edited = points(page)
    moved = np.linalg.norm(edited - automatic, axis=1)
    np.testing.assert_allclose(automatic, tj.read_contours(table).px[10])
    np.testing.assert_allclose(ui.contour_on_screen(page)["spots"][16], dropped, atol=1.5)
    assert moved[[14, 18]].min() > 0.5 * moved[16] and moved[[0, 31]].max() < 0.1 * moved[16]

    page.keyboard.press("End")
    ui.wait_for_frame(page, 299)
    page.keyboard.press("Control+z")
    ui.wait_for_frame(page, 10)
    saved(page, "automatic")
    assert (points(page) == automatic).all() and not corrections(table)
    page.keyboard.press("Control+Shift+z")
    saved(page, "edited")
    page.wait_for_url("**frame=10")
    page.reload()
    ui.wait_for_frame(page, 10)
    np.testing.assert_allclose(points(page), edited, atol=1e-3)
    np.testing.assert_allclose(corrections(table)["10"].px, edited, atol=1e-3)


def test_edits_outlast_a_killed_server_and_a_failed_save_says_so(tab, table, results):
    with ui.review_server(results, "--port", 0) as (own, _):
        page = tab(5, own)
        drag(page)
        saved(page, "edited")
        edited = points(page)
        go(page, 6)
    page.keyboard.press("x")
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#save-message")).to_contain_text("frame 6 is not saved")
    assert list(corrections(table)) == ["5"]
    with ui.review_server(results, "--port", urlsplit(own).port):
        saved(page, "no tongue")
        np.testing.assert_allclose(points(tab(5, own)), edited, atol=1e-3)
    assert corrections(table)["6"].action == "no tongue"


def test_two_tabs_do_not_overwrite_each_other_silently(tab, table):
    first, second = tab(7), tab(7)
    second.route("**/api/edits?*", lambda route: route.abort())  # so that it has not heard of the edit yet
    drag(first)
    saved(first, "edited")
    second.keyboard.press("x")
    expect(second.locator("#save-message")).to_contain_text("another tab has changed it")
    assert corrections(table)["7"].action == "edited"
    second.get_by_role("button", name="Take theirs").click()
    saved(second, "edited")
    np.testing.assert_allclose(points(second), points(first), atol=1e-3)

    first.keyboard.press("r")
    saved(first, "automatic")
    second.keyboard.press("x")
    second.get_by_role("button", name="Keep mine").click()
    saved(second, "no tongue")
    saved(first, "no tongue")
    expect(first.get_by_role("button", name="Undo Ctrl+Z")).to_be_disabled()


def test_adapting_changes_the_contours_and_holds_the_corrected_ones(tab, table):
    page, old = tab(), tj.read_contours(table).px
    for frame in (0, 12, 24, 36):
        go(page, frame)
        drag(page, by=-25)
        saved(page, "edited")
    held = corrections(table)
    # The utterance repeats, so this frame looks like a corrected one.
    go(page, 60)
    page.keyboard.press("t")
    page.get_by_role("button", name="Adapt", exact=True).click()
    expect(page.locator("#adapt-message progress")).to_be_visible()
    expect(page.locator("#adapt-message")).to_contain_text("Learned from 4 frames", timeout=5 * PATIENCE_MS)
    new = tj.read_contours(table)
    assert mean_msd(new.px[60:61], [held["12"].px]) < mean_msd(old[60:61], [held["12"].px]) - 0.1
    np.testing.assert_allclose(points(page), new.px[60])
    go(page, 12)
    np.testing.assert_allclose(points(page), held["12"].px, atol=1e-3)
    np.testing.assert_equal(corrections(table), held)
    assert mean_msd(with_corrections(new).px[12:13], [held["12"].px]) < 0.2


def test_adapting_never_replaces_a_table_that_was_edited(tab, table):
    table.write_text(text := table.read_text() + "\n")
    page = tab()
    page.keyboard.press("a")
    saved(page, "accepted")
    page.keyboard.press("t")
    page.get_by_role("button", name="Adapt", exact=True).click()
    expect(page.locator("#adapt-message.error")).to_contain_text("was changed after tracking")
    assert table.read_text() == text


def test_every_tool_reaches_the_files_and_the_export(tab, table, results):
    page = tab(20)
    spots = ui.contour_on_screen(page)["spots"]
    page.keyboard.press("d")
    for spot in [*spots[:0:-4], spots[0]]:
        page.mouse.click(*spot)
    page.keyboard.press("Enter")
    saved(page, "drawn")
    np.testing.assert_allclose(points(page), tj.read_contours(table).px[20], atol=2)
    page.keyboard.press("h")
    ui.stroke(page, spots[10], spots[14])
    saved(page, "edited")
    assert np.flatnonzero(~corrections(table)["20"].visible).tolist() == [10, 11, 12, 13, 14]
    page.keyboard.press("p")
    for x, y in spots[12:28:5]:
        page.mouse.click(x, y - 20)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Trace the palate")).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("s")
    marks = ui.contour_on_screen(page)
    for index in (3, 28):
        page.mouse.click(*marks["spots"][index])
    page.fill(
        "#ruler-mm", f"{0.4 * np.linalg.norm(np.subtract(*marks['points'][3::25])):.2f}".replace(".", ",")
    )
    page.keyboard.press("Enter")
    expect(page.locator("#facts")).to_contain_text("by ruler")
    go(page, 21)
    page.keyboard.press("c")
    saved(page, "edited")
    with page.expect_download() as download:
        page.keyboard.press("e")
    rows = pl.read_csv(download.value.path())
    assert rows.filter("corrected")["frame"].unique().to_list() == [20, 21]
    assert rows["x_mm"].std() / rows["x_px"].std() == pytest.approx(0.4, rel=0.01)
    assert tj.read_palate(table.parent / "corrections" / "clip.palate.txt").shape == (32, 2)
    np.testing.assert_array_equal(corrections(table)["21"].px, corrections(table)["20"].px)


def test_checked_frames_are_labels_and_outlast_tracking_again(tab, table, results, capsys):
    page, quality = tab(), tj.read_contours(table).columns["quality"]
    page.keyboard.press("n")
    ui.wait_for_frame(page, quality.argmin())
    for _ in range(8):
        frame = page.locator("#stage").get_attribute("data-frame")
        page.keyboard.press("Enter")
        expect(page.locator("#stage")).not_to_have_attribute("data-frame", frame)
    labels = table.parent / "corrections" / "clip.csv"
    before = labels.read_bytes()
    assert len(corrections(table)) == 8
    run("evaluate", table, "--labels", labels)
    assert "MSD: 0.0" in capsys.readouterr().out
    run("train", labels, "--method", "aam", "--out", table.parent / "aam")
    run(
        "track",
        results.parent / "clip.mp4",
        "--model",
        table.parent / "aam",
        "--out",
        table.parent,
        "--overwrite",
    )
    assert labels.read_bytes() == before
    assert with_corrections(tj.read_contours(table)).corrected.sum() == 8


def test_a_contour_is_only_ever_drawn_on_its_own_frame(tab, table):
    page = tab()
    page.keyboard.press("f")
    ui.watch_stage(page)
    for key in ["End", *["ArrowLeft"] * 12, "Home", *["Shift+ArrowRight"] * 5]:
        page.keyboard.press(key)
    box = page.locator("#timeline").bounding_box()
    ui.stroke(page, [box["x"] + 900, box["y"] + 10], [box["x"] + 100, box["y"] + 10])
    go(page, 270)
    page.keyboard.press("Space")
    ui.wait_for_frame(page, 299)
    wrong, drawings = ui.mismatches(page, tj.read_contours(table).px)
    assert wrong == 0 and drawings > 5


def test_slow_playing_shows_the_frames_between_the_steps_of_a_clock_like_firefoxs(tab):
    page = tab(270)
    page.evaluate("""() => {
        const { get, set } = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "currentTime");
        const stepped = function () { return Math.floor(get.call(this) / 0.04) * 0.04; };
        Object.defineProperty(HTMLMediaElement.prototype, "currentTime", { get: stepped, set });
    }""")
    page.keyboard.press("f")
    ui.watch_stage(page)
    page.select_option("#speed", "0.125")
    page.keyboard.press("Space")
    ui.wait_for_frame(page, 299)
    # The clock's own steps fall on about half of the 30 frames.
    assert len({number for number, _ in page.evaluate("window.drawn")}) > 18


def test_labels_lead_to_their_frames_and_names_stay_text(tab, table):
    shutil.copytree(table.parent, table.parent.with_name(MARKUP))
    page = tab()
    page.locator("#timeline").click(position={"x": 570, "y": 58})
    ui.wait_for_frame(page, 150)
    page.locator("li", has_text=MARKUP).get_by_role("button").click()
    expect(page.locator("#name")).to_have_text(f"{MARKUP}/clip")
    assert page.locator("img").count() == 0


def test_the_page_works_at_a_secret_address_as_on_windows_and_macos(tab, table, results, tmp_path):
    program = (
        "import pathlib, tongue_jax.review.owners as owners; "
        f"owners.SOCKET_TABLES = owners.SECRET_FILE = pathlib.Path({str(tmp_path / 'secret')!r}); "
        "import tongue_jax.__main__"
    )
    with ui.review_server(results, "--port", 0, program=("-c", program)) as (address, _):
        assert urlsplit(address).path == f"/{(tmp_path / 'secret').read_text()}/"
        page = tab(7, address)
        drag(page)
        saved(page, "edited")
        assert corrections(table)["7"].action == "edited"
        assert page.goto(address.rsplit("/", 2)[0]).status == 403


def test_the_real_server_is_on_loopback_and_refuses_other_hosts_and_sites(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(address).status == 200
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
        with pytest.raises(urllib.error.HTTPError, match=r"40[03]"):
            direct.open(urllib.request.Request(f"{address}api/recordings", headers=headers))
