import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import tongue_jax as tj
from tongue_jax.io.table import long_table, write_rows

TABLE = "frame,point,x_mm,y_mm\n3,0,1.5,-2.25\n3,2,3.5,4.0\n7,0,5.0,6.0\n7,1,,\n"
EXPECTED = [[[1.5, -2.25], [np.nan] * 2, [3.5, 4]], [[5, 6], [np.nan] * 2, [np.nan] * 2]]
ANGLES = np.linspace(0.8, -0.8, 42)
FAN = np.round(50 * np.c_[np.sin(ANGLES), np.cos(ANGLES)], 4)
SAVED = {
    "plain": lambda text: text.encode(),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "title and empty rows": lambda text: ("My tongue\n\n" + text.replace("\n", "\n\n")).encode(),
    "upper case, CRLF and BOM": lambda text: text.upper().replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
}


def read(tmp_path, content):
    path = tmp_path / "contours.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tj.read_contours(path)


def row(*cells):
    return "\t".join(str(value) for cell in cells for value in np.ravel(cell)) + "\n"


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    found = read(tmp_path, SAVED[saved](TABLE))
    np.testing.assert_array_equal(found.mm, EXPECTED)
    assert found.frames.tolist() == [3, 7]


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((label, encoding) for label in ("é", "ãõ", "säg") for encoding in ("cp1252", "utf-8", "utf-16-le")),
        ("请说八个", "gbk"),
    ],
)
def test_labels_keep_their_letters(tmp_path, label, encoding):
    text = "frame,point,x_mm,y_mm,label\n" + "".join(f"0,{point},1.5,2,{label}\n" for point in range(32))
    assert read(tmp_path, text.encode(encoding)).text("label").tolist() == [label]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        pytest.param(["NA,NA,NA,NA", "NA,a,1,TRUE"], ["", "a"], id="readr's write_csv"),
        pytest.param(['NA,"",NA,NA', 'NA,"NA",1,TRUE'], ["", "NA"], id="write.csv"),
        pytest.param([",NA,1,false", ",a,2,true"], ["NA", "a"], id="our own"),
    ],
)
def test_na_is_missing_where_r_wrote_it_for_an_empty_cell(tmp_path, rows, labels):
    body = "".join(f"{frame},0,1.5,2,{cells}\n" for frame, cells in enumerate(rows))
    found = read(tmp_path, "frame,point,x_mm,y_mm,image,label,token,corrected\n" + body)
    assert found.text("label").tolist() == labels
    assert found.corrected.tolist() == [False, True]
    assert "image" not in found.columns and "NA" not in found.text("token")


def test_a_stray_quote_does_not_swallow_rows(tmp_path):
    def table(label):
        return "frame,point,x_mm,y_mm,label\n" + "".join(f"0,{point},1.5,2,{label}\n" for point in range(4))

    with pytest.raises(tj.InputError, match="line 2: a quote runs on"):
        read(tmp_path, table(r'"\"a"'))
    assert read(tmp_path, table('"""a,\nb"')).text("label").tolist() == ['"a,\nb']


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1))
def test_numbers_are_written_to_three_decimals_as_python_rounds_them(values):
    with tempfile.TemporaryFile() as file:
        write_rows(file, pl.DataFrame({"x_px": np.float32(values)}), header=False)
        file.seek(0)
        assert file.read().decode().split() == [f"{value:z.3f}" for value in values]


def test_reading_contours_does_not_wait_for_jax():
    script = "import sys, tongue_jax.workflows.convert; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@given(st.text("=+-@' ,;\"aé1", min_size=1).filter(lambda name: name == name.strip()))
def test_names_survive_a_table_and_never_become_formulas(tmp_path, name):
    with (tmp_path / "table.csv").open("wb") as file:
        per_point = {"x_mm": np.ones((1, 2)), "y_mm": np.ones((1, 2))}
        write_rows(file, long_table({"recording": np.array([name]), "frame": np.zeros(1, int)}, per_point))
    assert (tmp_path / "table.csv").read_text("utf-8").splitlines()[1].lstrip('"')[0] not in "=+-@"
    assert tj.read_contours(tmp_path / "table.csv").columns["recording"].tolist() == [name]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("3.5", "3.5mm"), "line 3: '3.5mm' is not a number"),
        (TABLE.replace("3.5", "1e30"), "line 3: '1e30' is too large"),
        (TABLE.replace("3.5", "35000000"), "no place in a mouth"),
        (TABLE + "3,0,1,1\n", "line 6: this frame and point came before"),
        (TABLE.replace("3,2", "3,-2"), "line 3: frame and point"),
        (TABLE.replace("3,2", "3,999999"), "limit"),
        (TABLE.replace("point", "knot"), "no column called point"),
        (TABLE.replace(".", ","), "decimal commas"),
        (TABLE[:22], "no rows"),
        ("a shopping list\n", "not a file of contours"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, text, message):
    with pytest.raises(tj.InputError, match=message):
        read(tmp_path, text)


LEADING = ["s1", "0.25", "29/11/2016 15:10:47", "pata"]
NAMES = ["Client family name", "Time of sample in recording", "Date Time of recording", "Prompt"]
POLAR = [f'{kind} values of spline "Tongue"' for kind in ("R mm", "Angle", "Confidence")]
EXPORTS = {
    "no header": row(LEADING, FAN),
    "a name a column": row(NAMES, [[f"X{n} Tongue", f"Y{n} Tongue"] for n in range(42)]) + row(LEADING, FAN),
    "a name a block": row(NAMES, 'X,Y values of spline "Tongue"') + row(LEADING, FAN),
    "polar": row(NAMES, POLAR) + row(LEADING, np.full(42, 50.0), ANGLES.round(6), np.arange(42)),
    "polar, no header": row(LEADING, np.full(42, 50.0), ANGLES.round(6), np.arange(42)),
}


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("mark", ".,")
def test_aaa_splines_run_from_the_root(tmp_path, kind, mark):
    found = read(tmp_path, EXPORTS[kind].replace(".", mark))
    np.testing.assert_allclose(found.mm[0], FAN[::-1], atol=1e-3)
    assert not found.corresponding
    assert [found.columns[name][0] for name in ("speaker", "time", "prompt")] == ["s1", 0.25, "pata"]
    if "polar" in kind:
        assert found.confidence[0, 0] == 0.41


def test_a_time_just_before_the_spline_is_found_without_a_header(tmp_path):
    assert read(tmp_path, row("s1", "pata", "0.25", FAN)).columns["time"].tolist() == [0.25]


def test_an_aaa_export_that_is_cut_off_is_refused(tmp_path):
    with pytest.raises(tj.InputError, match="cut off"):
        read(tmp_path, (EXPORTS["no header"] * 3)[:-200])


def test_a_participants_name_is_not_taken_for_the_mark_of_another_format(tmp_path):
    for name in ("PAR1", "ID3", "MZ"):
        assert read(tmp_path, row(name, LEADING[1:], FAN)).text("speaker").tolist() == [name]


def test_getcontours_frames_are_sorted_and_counted_from_zero(tmp_path):
    records = [(np.full((3, 2), 5.0), 9, 0.3), (np.zeros((0, 0)), 4, 0.1), (np.full((2, 2), 2.0), 2, 0.05)]
    savemat(
        tmp_path / "a.mat", {"clip": np.array(records, [(name, object) for name in ("XY", "FRAME", "TIME")])}
    )
    found = tj.read_contours(tmp_path / "a.mat")
    assert found.frames.tolist() == [1, 8]
    np.testing.assert_array_equal(found.px[..., 0], [[1, 1, np.nan], [4, 4, 4]])


def test_a_matlab_file_of_something_else_is_explained(tmp_path):
    savemat(tmp_path / "a.mat", {"Y": "text"})
    (tmp_path / "b.mat").write_text("not MATLAB")
    for name, message in (("a.mat", "holds no contours"), ("b.mat", "damaged")):
        with pytest.raises(tj.InputError, match=message):
            tj.read_contours(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "shape", "tip"),
    [
        ("coretta-2018/data-raw/datasets/ultrasound/it07-tongue-cart.tsv", (318, 42, 2), [33.2891, -8.3712]),
        ("format-samples/rticulate/it02-2.tsv", None, [38.509, -20.8337]),
        ("format-samples/rticulate/it02.tsv", None, [31.2981, 10.6696]),
        ("format-samples/rticulate/it01-dlc.tsv", None, [101.7845, 65.4124]),
        ("satkit/recorded_data/spline_test_token2/File156_splines.csv", (183, 42, 2), [68.694, 28.494]),
    ],
)
def test_real_aaa_exports(data, name, shape, tip):
    found = tj.read_contours(data / name).mm
    np.testing.assert_allclose(found[0, -1], tip, atol=0.02)
    assert shape in (None, found.shape)


def test_real_matlab_files(data):
    traced = tj.read_contours(data / "deepedge-clips/Examples/test_Telemed_MC42R20.mat")
    assert (np.diff(traced.frames) > 0).all() and np.nanmin(traced.px) > 0
    root, middle, tip = tj.read_contours(data / "qin-2010/dat/tongue.mat").mm.mean(0)[[0, 12, 23]]
    assert root[0] < middle[0] < tip[0] and root[1] < tip[1] < middle[1]


def test_a_remark_under_an_aaa_export_is_no_frame(data, tmp_path):
    export = data / "satkit/recorded_data/spline_test_token2/File156_splines.csv"
    (tmp_path / "export.csv").write_text(export.read_text().rstrip() + "\nExported in May\n")
    assert len(tj.read_contours(tmp_path / "export.csv")) == 183
