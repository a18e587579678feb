from pathlib import Path

import numpy as np
import pytest
from support import W, X, dense

import weir

BATCH = np.tile(X, (512, 1))


def test_a_tuning_is_saved_and_replayed():
    shares = []
    result = weir.tune(
        dense(), {"x": BATCH}, seconds=0, threads=1, progress=lambda _, done: shares.append(done)
    )
    assert (shares[0], shares[-1]) == (0, 1)
    assert 0 < result.tuned_ms <= result.automatic_ms
    assert len(result.changes) <= result.timed_problems <= 1

    result.tuning.save(Path("net.tuning"))
    tuning = weir.Tuning.load("net.tuning")
    assert tuning.why_stale(threads=1) == ""
    assert "thread" in tuning.why_stale(threads=2)
    (y,) = weir.Executor(threads=1, tuning=tuning).run(dense(), {"x": BATCH})
    assert y.tolist() == np.maximum(BATCH @ W, 0).tolist()


def test_an_exception_in_progress_ends_tuning():
    with pytest.raises(ZeroDivisionError):
        weir.tune(dense(), {"x": BATCH}, seconds=1e9, progress=lambda _, done: 1 / done)


def test_compile_writes_a_project_for_each_example():
    project = weir.compile(
        dense(), [{"x": X}, {"x": BATCH}], Path("net"), fetch_list="h", name="fc"
    )
    written = {str(path.relative_to("net")) for path in Path("net").rglob("*") if path.is_file()}
    assert {"CMakeLists.txt"} < set(project.files) <= written
    assert "fc.h" in {Path(file).name for file in project.files}
    assert [shapes.outputs for shapes in project.shape_sets] == [
        [weir.Variable("h", "float32", (rows, 3))] for rows in (2, 1024)
    ]
    assert [step.name for step in project.shape_sets[0].steps] == ["fc"]


def test_a_fixed_input_is_not_taken():
    project = weir.compile(dense(), {}, "net", fixed_inputs={"x": X})
    assert project.shape_sets[0].inputs == []


def test_compile_spares_a_folder_of_other_files():
    Path("notes.txt").write_text("mine")
    with pytest.raises(weir.Error, match=r"notes\.txt"):
        weir.compile(dense(), {"x": X}, Path.cwd())
