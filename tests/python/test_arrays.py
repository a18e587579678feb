import gc
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from support import W, X, dense, unary

import weir


class Foreign:
    """An array of another library, which offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **keywords):
        return self._array.__dlpack__(**keywords)


class OldForeign(Foreign):
    def __dlpack__(self):
        return self._array.__dlpack__()


def run(program, x):
    return weir.Executor().run(program, {"x": x})[0]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "dtype", ["f4", "f8", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
)
@pytest.mark.parametrize("wrap", [np.asarray, Foreign, OldForeign])
def test_every_dtype_passes_through(dtype, wrap):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    assert_same(run(unary("transpose", x.dtype), wrap(x)), x.T)


GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
LAYOUTS = {
    "strided": GRID[::2, 1::2],
    "reversed": GRID[::-1],
    "fortran": np.asfortranarray(GRID),
    "broadcast": np.broadcast_to(GRID[0], (3, 6)),
    "read-only": np.frombuffer(GRID.tobytes(), np.float32),
    "0-d": np.array(3, np.float32),
    "empty": GRID[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_any_layout_is_read(layout, wrap):
    x = LAYOUTS[layout]
    assert_same(run(unary("neg", "float32"), wrap(x)), np.asarray(-x))


@pytest.mark.parametrize("x", [GRID.astype(">f4"), misaligned(GRID), memoryview(GRID)])
def test_swapped_and_misaligned_bytes_are_read(x):
    assert_same(run(unary("neg", "float32"), x), -GRID)


def test_numbers_and_lists_take_the_dtypes_of_numpy():
    assert_same(run(unary("neg", "int64"), [1, 2]), np.int64([-1, -2]))
    assert_same(run(unary("neg", "float32"), np.float32(2)), np.array(-2, np.float32))


def test_any_nonzero_byte_is_true():
    x = np.uint8([0, 1, 2, 255]).view(bool)
    assert_same(run(unary("cast", "bool", to="i32"), x), np.int32([0, 1, 1, 1]))


def test_bfloat16_goes_through_ml_dtypes(monkeypatch):
    x = np.array([[1.5, -2], [3, 256]], ml_dtypes.bfloat16).T
    assert_same(run(unary("neg", "bfloat16"), x), -x)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(weir.Error, match="Install ml_dtypes"):
        run(unary("neg", "bfloat16"), x)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (X.astype(np.float64), "f64"),
        (X.astype(np.complex64), "'x'.* no dtype complex64"),
        (Foreign(X.astype(np.complex64)), "'x'.* no such element type"),
        (Foreign(X.astype(">f4")), "'x'.* byte order"),
        (None, "'x'.* no dtype object"),
        ("image.npy", "'x'.* no dtype <U9"),
        ([[1], [2, 3]], "'x'.* inhomogeneous"),
        (np.zeros([1] * 13, np.float32), "'x'.* 12"),
    ],
)
def test_a_bad_value_is_refused(x, message):
    with pytest.raises(weir.Error, match=message):
        run(dense(), x)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_neither_a_feed_nor_a_result_is_copied(wrap):
    x = np.ones(1 << 20, np.float32)
    program = unary("neg", "float32")
    executor = weir.Executor()
    tracemalloc.start()
    (y,) = executor.run(program, {"x": wrap(x)})
    _, allocated_by_numpy = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert allocated_by_numpy < x.nbytes / 8
    assert_same(y, -x)
    assert np.shares_memory(np.from_dlpack(y), y)


def test_a_trainer_reads_its_arrays_in_place():
    x = X.copy()
    trainer = weir.Trainer(dense(), {"x": x}, np.zeros((2, 3), np.float32), loss="mse")
    x *= 2
    reports = []
    trainer.train(reports.append)
    assert reports[0].loss == pytest.approx(np.mean(np.maximum(2 * X @ W, 0) ** 2))


def test_a_result_is_the_callers_own():
    x = X.copy()
    y = run(unary("identity", "float32"), x)
    gc.collect()
    y += 1
    assert_same(y, X + 1)
    assert_same(x, X)


def test_a_run_keeps_no_reference_to_its_feed():
    x = X.copy()
    before = sys.getrefcount(x)
    executor = weir.Executor()
    executor.run(dense(), {"x": x})
    executor.run(dense(), {"x": Foreign(x)})
    assert sys.getrefcount(x) == before
