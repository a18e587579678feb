import copy
import pickle

import numpy as np
import pytest
from support import W, X, dense, line_trainer

import weir


def repickled(value):
    return pickle.loads(pickle.dumps(value))


def test_a_copy_has_its_own_ops_and_the_same_weights():
    program = dense()
    twin = copy.copy(program)
    twin.global_block().remove_op(1)
    assert len(program.global_block().ops) == 2
    assert twin.scope == program.scope


@pytest.mark.parametrize("duplicate", [copy.deepcopy, repickled])
def test_a_deep_copy_has_its_own_weights(duplicate):
    program = dense()
    twin = duplicate(program)
    program.scope["w"] = np.zeros_like(W)
    assert weir.Executor().run(twin, {"x": X})[0].tolist() == np.maximum(X @ W, 0).tolist()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, repickled])
def test_a_copy_of_a_scope_is_another(duplicate):
    scope = dense().scope
    twin = duplicate(scope)
    del scope["w"]
    assert twin["w"].tolist() == W.tolist()


def test_a_new_persistable_replaces_nothing():
    program = dense()
    for name in ("w", "x", "h"):
        with pytest.raises(weir.Error, match="in use"):
            program.add_persistable(name, 0.0)
    program.clone().add_persistable("t", 1.0)
    with pytest.raises(weir.Error, match="in use"):
        program.add_persistable("t", 2.0)
    program.verify()
    assert (program.scope["w"].tolist(), program.scope["t"]) == (W.tolist(), 1)


@pytest.mark.parametrize("view", ["program", "step_program"])
def test_a_weight_that_is_set_is_trained_and_saved(view):
    trainer = line_trainer(epochs=20, checkpoint="run")
    scope = getattr(trainer, view)().scope
    assert "w" in list(scope)
    scope["w"] = np.float32([[5], [5]])
    trainer.train()
    for result in (trainer, line_trainer(epochs=20, checkpoint="run", resume=True)):
        assert np.allclose(result.program().scope["w"], [[2], [-3]], atol=1e-2)


def test_a_checkpoint_stays_where_it_was_named(tmp_path, monkeypatch):
    trainer = line_trainer(checkpoint="run")
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    trainer.train()
    assert (tmp_path / "run/checkpoint.safetensors").exists()


def test_the_profiler_has_the_overrides_of_the_executor():
    overrides = {"fc": "cpu"}
    executor = weir.Executor(overrides=overrides)
    overrides["fc"] = "onednn"
    with executor.profiler():
        assert {step.library for step in executor.explain(dense(), {"x": X})} == {"cpu"}
