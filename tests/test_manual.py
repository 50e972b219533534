"""The manual: its examples run on simulated files, and its names and links exist."""

import dataclasses
import functools
import importlib
import operator
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import run
from PIL import Image
from recording_files import write_textgrid, write_ult
from test_shape_commands import CONTOURS, LANDMARKS, write

import tongue_jax as tj
from tongue_jax import lab
from tongue_jax.cli import app
from tongue_jax.lab import command
from tongue_jax.lab.experiment import load_experiment
from tongue_jax.workflows import adapt_network
from tongue_jax.workflows.demo import write_simulation

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# These need the internet, a cluster or a person, or have tests of their own that take minutes.
ONLY_PARSED = re.compile(r"tongue-jax (data|demo|review) ?|python experiments/|.*--scheduler|.*--help")


def text(page):
    return PAGES[page].read_text("utf-8")


def commands(page):
    """Those of tongue-jax and of scripts, in blocks or in the text."""
    lines = re.findall(r"(?m)(?:^|`|&& )((?:tongue-jax [a-z]|python [\w/]+\.py)[^`#\n]*)", text(page))
    return [line.strip() for line in lines]


def programs(page):
    return re.findall(r"```python\n(.*?)```", text(page), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_command_line_accepts_every_example(page, monkeypatch, tmp_path):
    studies = []
    monkeypatch.setattr(command, "run_studies", lambda found, *_, **__: studies.append(found))
    for line in commands(page):
        program, *arguments = shlex.split(line)
        if program == "tongue-jax":
            function, *_ = app.parse_args(arguments, exit_on_error=False)
            assert function.__module__.startswith("tongue_jax.cli") or "--help" in arguments, line
        elif arguments[0].startswith("experiments/"):
            script = ROOT / arguments[0]
            if "\nEXPERIMENT = " in script.read_text("utf-8"):
                lab.main(load_experiment(script), arguments[1:])
                assert studies.pop()


def write_splines(path, made):
    """As AAA exports them in polar form, for `write_ult`'s frames."""
    lines, rows = np.linspace(0.7, -0.7, 42), []
    for frame, (x, y) in enumerate(((made.contours - made.fan.apex) * made.mm_per_pixel).swapaxes(1, 2)):
        radii = np.interp(lines, np.arctan2(x, -y), np.hypot(x, y), np.nan, np.nan)
        cells = [
            "kim",
            "02/01/2020 10:11:12",
            round(0.5 + frame / 60, 4),
            "pata",
            *radii.round(3),
            *lines.round(4),
        ]
        rows.append("\t".join(map(str, cells)).replace("nan", "*") + "\n")
    path.write_text("".join(rows))


@pytest.fixture(scope="module")
def files(speech, tmp_path_factory):
    """A folder with each file that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    exports = folder / "exports"
    exports.mkdir()
    write_ult(exports / "pata.ult", speech)
    (exports / "pata.txt").write_text("pata\n02/01/2020 10:11:12\n")
    segments = [(0.5, 0.7, "a"), (0.7, 0.9, "i"), (0.9, 1.2, "u")]
    write_textgrid(exports / "pata.TextGrid", word=[(0.5, 1.2, "pata")], segment=segments)
    for name in ("splines.tsv", "session-splines.tsv", "exports/pata_splines.csv"):
        write_splines(folder / name, speech)

    write_simulation(speech, folder / "clip.mp4", folder / "labels.csv", slice(0, None, 4))
    labels = pl.read_csv(folder / "labels.csv")
    labels.write_csv(folder / "other-labels.csv")
    labels.filter(frame=0).write_csv(folder / "seed.csv")
    labels.filter(pl.col("point") % 16 == 15).with_columns(pl.col("point") // 16).write_csv(
        folder / "coils.csv"
    )

    write(folder / "contours.csv", CONTOURS[:60])
    write(folder / "landmarks.csv", CONTOURS[60:70], LANDMARKS)
    pellets = np.zeros((30, 8, 2))
    pellets[:, 2:6] = 1000 * CONTOURS[:30, [21, 17, 13, 9]]
    np.savetxt(folder / "take.txy", np.c_[6866 * np.arange(30), pellets.reshape(30, -1)], "%d", "\t")
    np.savetxt(folder / "palate.dat", [[60, 20], [140, 20]])
    return folder


def run_script(name, *arguments):
    """On simulated data, with one cell of the new method and one of the method that it changes."""

    def fewer(*given, **options):
        study = study_of(*given, **options)
        cells = {cell["method"]: cell for cell in study.cells}
        return dataclasses.replace(study, cells=list(cells.values())[:2], folds=(0,))

    study_of = command.study_of
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "study_of", fewer)
        lab.main(load_experiment(Path(name).resolve()), [*arguments, "--quick", "--workers", "0"])


def tracked_exports():
    run("track", "exports", "--out", "results")


def corrected_clip():
    run("track", "clip.mp4", "--out", "other-results")
    Path("results/corrections").mkdir(parents=True)
    shutil.copy("labels.csv", "results/corrections/clip.csv")


def check_the_first_jobs():
    assert pl.read_csv("measures.csv")["label"].drop_nulls().unique().sort().to_list() == ["a", "i", "u"]
    for picture, frames in (("means.png", 1), ("take.gif", 5)):
        with Image.open(picture) as opened:
            assert opened.n_frames == frames


def check_the_new_ideas():
    for script, score, limit in (("edges", "msd_px", 3), ("neighbours", "error_mm", 1.5)):
        (folder,) = Path("runs/quick").glob(f"{script}-*")
        scores = dict(pl.read_csv(folder / "summary.csv").select("method", score).rows())
        assert len(set(scores.values())) == 2 and scores[script] < limit
        assert (folder / "figure.png").is_file()


BEFORE = {"analysis.md": tracked_exports, "contour-formats.md": tracked_exports, "review.md": corrected_clip}
AFTER = {"README.md": check_the_first_jobs, "experiments.md": check_the_new_ideas}


def runnable(page):
    return [line for line in commands(page) if not ONLY_PARSED.match(line)]


@pytest.mark.system
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page) or programs(page)])
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setenv("PJRT_NPROC", "1")
    monkeypatch.setattr(adapt_network, "adapt", functools.partial(adapt_network.adapt, steps=2))
    BEFORE.get(page, lambda: None)()
    for code in programs(page):
        if script := re.match(r"# (\w+\.py)\n", code):
            Path(script[1]).write_text(code)
        else:
            exec(code, {})
    for program, *arguments in map(shlex.split, runnable(page)):
        out = Path(arguments[arguments.index("--out") + 1]) if "--out" in arguments else None
        if out and out.is_file():  # of an earlier example, to which this is an alternative
            out.unlink()
        (run if program == "tongue-jax" else run_script)(*arguments)
        assert out is None or out.exists()
    AFTER.get(page, lambda: None)()


def test_the_api_page_lists_exactly_the_public_names():
    assert set(re.findall(r"`(\w+)`", text("api.md"))) == set(tj.__all__)


def test_each_equation_names_a_function_that_exists():
    places = re.findall(r"`([\w/]+)\.py`: (.*) \|", text("mathematics.md"))
    assert len(places) > 20
    for module, names in places:
        found = importlib.import_module("tongue_jax." + module.replace("/", "."))
        assert all(callable(operator.attrgetter(name)(found)) for name in re.findall(r"`([\w.]+)`", names))


def test_links_lead_to_files_and_headings():
    for page in [ROOT / "README.md", ROOT / "results" / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
                assert heading in anchors, (page.name, file, heading)
