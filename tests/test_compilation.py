"""What JAX is asked to compile, and that the tests hold the code to its annotations."""

import contextlib
import functools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from helpers import labelled
from jaxtyping import TypeCheckError

import tongue_jax as tj
from tongue_jax.geometry.registration import register
from tongue_jax.linear import SMALL, full_precision, solve_positive
from tongue_jax.shape.predictors import double_precision
from tongue_jax.shape.prior import ShapePrior
from tongue_jax.workflows.trackers import appearance

LANDMARKS = (5, 15, 22)


@pytest.fixture
def compiling(caplog):
    """A context that lists what is compiled within it, or fetched from the cache on disk."""

    @contextlib.contextmanager
    def watch():
        names, before = [], jax.config.jax_log_compiles
        caplog.clear()
        # Unlike `jax.log_compiles`, this reaches the threads that track.
        jax.config.update("jax_log_compiles", True)
        try:
            yield names
        finally:
            jax.config.update("jax_log_compiles", before)
        names += [line.split()[1] for line in caplog.messages if line.startswith("Compiling")]

    return watch


def with_gaps(count, speaker):
    """A quarter of the points are missing, landmarks among them."""
    contours = tj.simulate_contours(count, speaker=speaker)
    contours[np.random.default_rng(count).random((count, 24)) < 0.25] = np.nan
    return contours


def test_compiling_is_noticed_in_any_thread(compiling):
    with compiling() as names, ThreadPoolExecutor(1) as pool:
        pool.submit(jax.jit(lambda x: x + 1), 1.0).result()
    assert len(names) == 1


@pytest.mark.parametrize(
    ("model", "options"), [(None, {}), ("appearance_model", {}), ("appearance_model", {"pose": "estimate"})]
)
def test_a_recording_of_another_length_and_rate_compiles_nothing(
    model, options, request, speech, lessons, compiling
):
    track = functools.partial(tj.track, model=model and request.getfixturevalue(model), **options)
    track(speech.frames[:16], frame_rate=60.0)
    with compiling() as names:
        track(lessons.frames[:19], frame_rate=81.3)
    assert not names


def test_a_second_appearance_model_compiles_nothing(appearance_model, speech, compiling):
    contours = speech.contours.copy()
    contours[0, :9] = np.nan
    tj.track(speech.frames[:16], appearance_model)
    with compiling() as names:
        tj.track(speech.frames[:16], tj.train_aam(labelled(speech, contours).select(slice(0, 48, 2))))
    assert not names


def test_other_numbers_of_contours_and_landmarks_compile_nothing(compiling):
    def use(count, speaker):
        contours = with_gaps(count, speaker)
        model = tj.train_shape_model(contours, LANDMARKS, centres=10, width=30.0, ridge=1e-3)
        tj.reconstruct(model, with_gaps(20 * count, speaker)[:, LANDMARKS])
        tj.adapt_reference(model, contours[1:], method="global", solver="gauss-newton")

    use(21, 0)
    with compiling() as names:
        use(30, 1)
    assert not names


def test_adapting_the_population_never_compiles(compiling):
    with compiling() as names:
        tj.adapt_population(tj.bundled_population(), with_gaps(70, 0), LANDMARKS)
    assert not names


@pytest.mark.parametrize("size", [SMALL, SMALL + 1])
def test_a_batch_of_systems_is_solved_without_a_batched_lapack_call(size):
    random = np.random.default_rng(0)
    roots, right = random.normal(size=(7, size, 2 * size)), random.normal(size=(7, size, 3))
    solve = jax.jit(jax.vmap(solve_positive))
    np.testing.assert_allclose(
        solve(roots @ roots.mT, right), np.linalg.solve(roots @ roots.mT, right), atol=1e-5
    )
    program = solve.trace(roots @ roots.mT, right).lower(lowering_platforms=("cpu",)).as_text()
    calls = [line for line in program.splitlines() if "@lapack" in line]
    assert bool(calls) == (size > SMALL)
    assert not [call for call in calls if "tensor<7x" in call]


def test_fitting_asks_a_gpu_for_products_in_full_precision(appearance_model, speech, monkeypatch):
    fit_frames, products = appearance.fit_frames, []

    def watched(*arguments):
        program = fit_frames.lower(*arguments).as_text()
        products.extend(line for line in program.splitlines() if "dot_general" in line)
        return fit_frames(*arguments)

    monkeypatch.setattr(appearance, "fit_frames", watched)
    tj.track(speech.frames[:16], appearance_model)
    assert products and all("HIGHEST" in line for line in products)


def test_nested_precisions_hold_inside_and_are_restored_after():
    def settings():
        return jax.config.jax_enable_x64, jax.config.jax_default_matmul_precision

    inner = double_precision(full_precision(settings))
    assert double_precision(full_precision(inner))() == (True, "highest")
    assert settings() == (False, None)


def test_the_shapes_in_annotations_are_enforced():
    with pytest.raises(TypeCheckError):
        register(np.zeros((4, 2)), np.zeros((5, 2)))
    with pytest.raises(TypeCheckError):
        ShapePrior(np.zeros(4), np.zeros((5, 2)))


@pytest.mark.parametrize("imports", ["tongue_jax", "jax, tongue_jax"])
def test_loading_compiled_code_prints_no_false_alarm_and_python_warnings_still_show(imports, tmp_path):
    program = (
        f"import {imports}; tongue_jax.enable_compilation_cache(); import jax, logging;"
        "print(jax.jit(lambda x: x + 1)(1)); logging.getLogger('jax').warning('heard')"
    )
    settings = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    settings |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PLATFORMS": "cpu"}
    for _ in range(2):
        run = subprocess.run([sys.executable, "-c", program], env=settings, capture_output=True, text=True)
        assert (run.stdout, run.stderr) == ("2\n", "heard\n")
        assert any(tmp_path.iterdir())
