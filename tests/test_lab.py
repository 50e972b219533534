import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tongue_jax import lab
from tongue_jax.lab.experiment import FOLDS, experiments_in, load_experiment

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
SCRIPT = """
import os, time
from pathlib import Path
from tongue_jax import lab

def measure(data, *, slope=1.0, power=2, seed=0, notes=None, pause=0.0):
    with Path(__file__).with_name("calls.txt").open("a") as calls:
        print(os.getpid(), slope, file=calls)
    time.sleep(pause)
    assert power != 13, "an unlucky power"
    fold = 100 if data.fold is None else data.fold
    return [[{"error_mm": each**power + fold + 10 * seed}] for each in slope]

EXPERIMENT = lab.Experiment(measure, "error_mm", grid=[{"slope": [1.0, 3.0]}], vmapped=("slope",))
if __name__ == "__main__":
    lab.main(EXPERIMENT)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PJRT_NPROC", os.environ.get("PJRT_NPROC", str(os.cpu_count())))
    monkeypatch.setitem(lab.figures.STYLE, "savefig.dpi", 20)
    (tmp_path / "toy.py").write_text(SCRIPT)
    return tmp_path / "toy.py"


def run_script(script, *arguments):
    """The calls of `measure` that it takes."""
    script.with_name("calls.txt").write_text("")
    lab.main(load_experiment(script), ["--workers", "0", *map(str, arguments)])
    return calls(script)


def calls(script):
    return script.with_name("calls.txt").read_text().splitlines()


def test_the_published_cells_are_scored_on_the_test_data_and_recorded(script):
    assert len(run_script(script, "--power", 3)) == 1
    assert pl.read_csv("runs/toy-power=3/table.csv").select("slope", "error_mm").rows() == [
        (1, 101),
        (3, 127),
    ]
    record = json.loads(Path("runs/toy-power=3/run.json").read_text())
    assert (record["settings"]["power"], record["seed"], record["scored_on"]) == ([3], [0], "test data")
    assert record["versions"]["numpy"] == np.__version__
    assert Path("runs/toy-power=3/figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_sweep_is_scored_on_folds_and_computes_only_cells_that_are_new_or_stale(script):
    notes = script.with_name("notes.txt")
    notes.write_text("a")
    sweep = ("--notes", notes.name, "--seed", 0, 1, "--slope", 2, 4)
    assert len(run_script(script, *sweep)) == 2 * FOLDS
    summary = pl.read_csv("runs/toy-sweep-slope-seed-notes=notes.txt/summary.csv")
    assert summary["error_mm"].to_list() == [4 + 6, 16 + 6]
    assert summary["standard_error"][0] == pytest.approx(np.std([0, 1, 2, 10, 11, 12], ddof=1) / 6**0.5, 1e-4)
    assert {call.split(" ", 1)[1] for call in run_script(script, *sweep, 5)} == {"[5.0]"}
    notes.write_text("b")
    assert len(run_script(script, *sweep)) == 2 * FOLDS
    script.write_text(SCRIPT.replace("10 * seed", "20 * seed"))
    run_script(script, *sweep)
    assert pl.read_csv("runs/toy-sweep-slope-seed-notes=notes.txt/summary.csv")["error_mm"].to_list() == [
        4 + 11,
        16 + 11,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--slope", "0,5"), "decimal points"),
        (("--power", "2.5"), "whole numbers"),
        (("--power", 13), "toy-power=13 failed"),
    ],
)
def test_a_bad_setting_gives_a_message_and_no_table(script, arguments, message):
    with pytest.raises(SystemExit, match=message):
        run_script(script, *arguments)
    assert not list(Path().glob("runs/toy*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--source", "rael"], "Give real or simulated"), (["--normalise", "off"], "Give true or false")],
)
def test_a_misspelt_choice_runs_nothing(arguments, message):
    with pytest.raises(SystemExit, match=message):
        lab.main(load_experiment(EXPERIMENTS / "aam_labels.py"), arguments)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("measure(data, slope=1): return {'error_mm': slope}", "must return a list of rows"),
        ("measure(data, slope=1): return [{'error': slope}]", "The columns are: slope, error"),
        ("measure(data, slope): return []", "Give slope a default"),
    ],
)
def test_a_mistake_in_a_new_script_is_named(script, function, message, capsys):
    path = script.with_name("new.py")
    path.write_text(f"from tongue_jax import lab\ndef {function}\nnew = lab.Experiment(measure, 'error_mm')")
    with pytest.raises(SystemExit) as stop:
        lab.main(load_experiment(path), ["--slope", "2", "--workers", "0"])
    assert message in capsys.readouterr().err + stop.value.code


def test_an_experiment_without_its_data_names_the_command_that_gets_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TONGUE_JAX_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match="Run: tongue-jax data fetch qin-2010"):
        lab.main(load_experiment(EXPERIMENTS / "landmark_prediction.py"), ["--out", str(tmp_path)])


def test_a_quick_run_never_writes_to_the_published_results():
    with pytest.raises(SystemExit, match="never writes"):
        lab.main(
            load_experiment(EXPERIMENTS / "aam_grid.py"),
            ["--quick", "--out", str(EXPERIMENTS.parent / "results")],
        )


def test_every_experiment_has_its_published_files():
    for experiment in experiments_in(EXPERIMENTS):
        files = {file.name for file in (EXPERIMENTS.parent / "results" / experiment.name).iterdir()}
        assert files == {"table.csv", "summary.csv", "figure.png", "figure.pdf", "run.json"}, experiment.name


def test_no_fold_holds_test_data_and_no_scored_frame_is_a_lesson(data):
    def frames(fold):
        cases = list(lab.ultrasound.videos(lab.Data(data, fold)))
        taught = {(case.name, frame) for case in cases for frame in case.lessons.frames}
        return taught, {(case.name, frame) for case in cases for frame in case.scored}

    def contours(fold, part):
        return {
            row.tobytes()
            for one in lab.contours.speakers(lab.Data(data, fold), ("it01",))
            for row in one[part]
        }

    (taught, scored), (fold_taught, fold_scored) = frames(None), frames(0)
    assert len(scored) > 60 and fold_scored
    assert not taught & scored and not fold_taught & fold_scored and not (fold_taught | fold_scored) & scored
    assert contours(0, 2) and contours(0, 1) | contours(0, 2) == contours(None, 1)


@pytest.mark.system
@pytest.mark.parametrize("pattern", ["random", "front"])
def test_the_papers_own_penalty_gives_the_existing_method(pattern):
    data = lab.Data(None)
    speaker = lab.contours.speakers(data)[0]
    given = lab.contours.draw(speaker, 10, 0.6, pattern)
    again = lab.adaptation.penalised_predictions(data, speaker, given, lab.adaptation.distortion, 10.0)
    np.testing.assert_allclose(again, lab.adaptation.predictions(data, speaker, given, "local"), atol=1e-4)


SLOW_SWEEP = ("--pause", "0.3", "--seed", "0", "1", "2", "3", "--slope", "2", "3")


def started(script, *arguments):
    """The running sweep, once some of its cells are finished."""
    script.with_name("calls.txt").write_text("")
    process = subprocess.Popen([sys.executable, script, *SLOW_SWEEP, *arguments])
    while len(calls(script)) < 6:
        assert process.poll() is None
        time.sleep(0.02)
    return process


def table(out):
    return Path(out, "toy-sweep-slope-seed-pause=0.3", "table.csv").read_bytes()


@pytest.mark.system
def test_a_sweep_that_is_killed_goes_on_to_the_same_table(script):
    run_script(script, *SLOW_SWEEP, "--out", "calm")
    process = started(script, "--workers", "2")
    process.kill()
    process.wait()
    finished = len(list(Path("runs/.cells/toy").glob("[!.]*"))) // 2
    assert 0 < len(run_script(script, *SLOW_SWEEP)) <= 4 * FOLDS - finished < 4 * FOLDS
    assert table("runs") == table("calm")


@pytest.mark.system
def test_a_cluster_that_loses_a_worker_gives_the_same_table_and_refuses_stale_code(script):
    from distributed import LocalCluster

    script.with_name("toy_helper.py").write_text("OFFSET = 0")
    script.write_text("import toy_helper\n" + SCRIPT)
    subprocess.run([sys.executable, script, *SLOW_SWEEP, "--out", "calm"], check=True)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        process = started(script, "--scheduler", cluster.scheduler_address)
        os.kill(int(calls(script)[-1].split()[0]), signal.SIGKILL)
        assert process.wait(120) == 0
        assert len(calls(script)) > 4 * FOLDS
        assert table("runs") == table("calm")

        script.with_name("toy_helper.py").write_text("OFFSET = 1")
        line = [sys.executable, script, *SLOW_SWEEP, "--scheduler", cluster.scheduler_address]
        assert "restart the workers" in subprocess.run(line, capture_output=True, text=True).stderr
