import jax
import numpy as np
import pytest

import tongue_jax as tj
from tongue_jax.io import model_file
from tongue_jax.shape.prior import ShapePrior

PRIOR = ShapePrior(np.arange(4.0), np.eye(4, 2))


def test_a_model_comes_back_exactly_with_its_provenance(tmp_path):
    model = tj.adapt_population(tj.bundled_population(), tj.simulate_contours(3), [5, 15, 22])
    tj.save_model(model, tmp_path / "model", {"speaker": "é"})
    loaded = tj.load_model(tmp_path / "model")
    assert jax.tree.structure(loaded) == jax.tree.structure(model)
    for first, second in zip(jax.tree.leaves(loaded), jax.tree.leaves(model), strict=True):
        np.testing.assert_array_equal(first, second, strict=True)
    assert tj.model_provenance(tmp_path / "model")["speaker"] == "é"


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: data[:-1] + b"\x01", lambda data: b"\x80\x04pickle" + data],
)
def test_damage_is_noticed(tmp_path, damage):
    path = tmp_path / "model"
    tj.save_model(PRIOR, path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(tj.InputError, match="damaged"):
        tj.load_model(path)


def test_a_newer_format_or_an_unknown_class_asks_for_an_upgrade(tmp_path, monkeypatch):
    tj.save_model(PRIOR, tmp_path / "model")
    monkeypatch.delitem(model_file.CLASSES, "ShapePrior")
    with pytest.raises(tj.InputError, match="kind of model"):
        tj.load_model(tmp_path / "model")
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(tj.InputError, match="newer"):
        tj.load_model(tmp_path / "model")


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "model"
    path.write_text("mine")
    with pytest.raises(tj.InputError, match="exists already"):
        tj.save_model(PRIOR, path)
    assert path.read_text() == "mine"
    tj.save_model(PRIOR, path, overwrite=True)
    np.testing.assert_array_equal(tj.load_model(path).mean, PRIOR.mean)
