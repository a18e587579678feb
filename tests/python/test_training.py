import gc
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import W, X, dense, line_trainer

import weir
from weir import OpRole

TARGET = np.float32([[1, 0, 1], [0, 1, 0]])
FEED = {"x": X, "target": TARGET}
H = X @ W
MSE_GRADIENT = X.T @ (2 * (H - TARGET) / H.size)


def with_loss(loss="mse"):
    program = dense()
    program.global_block().add_input("target", "float32", ["batch", 3])
    return program, weir.append_loss(program, loss, "h", "target")


def test_each_loss_has_its_value():
    def value(program, loss, **feed):
        return weir.Executor().run(program, FEED | feed, loss)[0]

    assert value(*with_loss("mse")) == pytest.approx(np.mean((H - TARGET) ** 2))
    assert value(*with_loss("bce")) == pytest.approx(np.mean(np.logaddexp(0, H) - H * TARGET))
    program, _ = with_loss()
    program.global_block().add_input("labels", "int64", ["batch"])
    loss = weir.append_loss(program, "cross_entropy", "h", "labels")
    expected = np.mean(np.logaddexp.reduce(H, axis=1) - H[[0, 1], [2, 1]])
    assert value(program, loss, labels=[2, 1]) == pytest.approx(expected)


def test_gradients_can_be_fetched():
    program, loss = with_loss()
    gradients = weir.append_backward(program, loss, with_respect_to=["w", "x"])
    assert gradients == {"w": "w@GRAD", "x": "x@GRAD"}
    dw, dx = weir.Executor().run(program, FEED, gradients.values())
    np.testing.assert_allclose(dw, MSE_GRADIENT, rtol=1e-5)
    np.testing.assert_allclose(dx, (2 * (H - TARGET) / H.size) @ W.T, rtol=1e-5)


def test_stop_gradient_freezes_a_parameter():
    program, _ = with_loss()
    program.add_persistable("b", np.float32([1, 2, 3]))
    program.global_block().append_op("add", ["h", "b"], "z")
    assert weir.append_backward(program, "z", stop_gradient="w") == {"b": "b@GRAD"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"optimizer": "sgd"}, W - 0.1 * MSE_GRADIENT),
        ({"optimizer": "sgd", "warmup_steps": 4}, W - 0.025 * MSE_GRADIENT),
        ({"optimizer": "momentum", "weight_decay": 2}, W - 0.1 * (MSE_GRADIENT + 2 * W)),
        ({}, W - 0.1 * np.sign(MSE_GRADIENT)),
        ({"optimizer": "adamw"}, W * 0.999 - 0.1 * np.sign(MSE_GRADIENT)),
        (
            {"optimizer": "sgd", "clip_norm": 1},
            W - MSE_GRADIENT / np.linalg.norm(MSE_GRADIENT) / 10,
        ),
    ],
)
def test_a_run_is_a_step_of_the_optimizer(options, expected):
    program, loss = with_loss()
    before = program.scope["w"]
    weir.append_optimizer(
        program, weir.append_backward(program, loss), learning_rate=0.1, **options
    )
    weir.Executor().run(program, FEED)
    np.testing.assert_allclose(program.scope["w"], expected, rtol=1e-5)
    assert before.tolist() == W.tolist()


def test_roles_and_markers_divide_the_step():
    program, loss = with_loss()
    weir.append_optimizer(program, weir.append_backward(program, loss), optimizer="sgd")
    weir.insert_phase_markers(program)
    ops = program.global_block().ops
    roles = {op.attr("op_role") for op in ops}
    assert roles >= {OpRole.Forward, OpRole.Loss, OpRole.LossBackward, OpRole.Optimize}
    markers = [op.attr("marker_role") + op.attr("marker_pos") for op in ops if op.type == "marker"]
    assert markers == ["forwardB", "forwardE", "backwardB", "backwardE"]


def test_batch_statistics_move_the_stored_ones():
    program = weir.Program()
    block = program.global_block()
    block.add_input("x", "float32", ["batch", 2])
    names = [program.add_persistable(name, np.ones(2, np.float32)) for name in "sbmv"]
    block.append_op("batch_norm", ["x", *names], "y")
    weir.use_batch_statistics(program, momentum=0.25)
    weir.Executor().run(program, {"x": X}, "y")
    np.testing.assert_allclose(program.scope["m"], 0.75 + 0.25 * X.mean(axis=0))


def test_the_trainer_finds_the_slopes():
    trainer = line_trainer(epochs=30, validation=0.25, enable_profile=True)
    gc.collect()
    reports = []
    assert trainer.train(reports.append)
    assert (trainer.steps_taken, trainer.total_steps, trainer.steps_per_epoch) == (90, 90, 3)
    assert [(r.step, r.epoch) for r in reports[2:4]] == [(3, 1), (4, 2)]
    assert reports[2].epoch_loss == pytest.approx(np.mean([r.loss for r in reports[:3]]))
    assert reports[3].epoch_loss is reports[3].validation_loss is None
    assert reports[-1].validation_loss < 1e-6
    assert [(use.variable.name, use.trained) for use in trainer.parameters] == [("w", True)]
    assert trainer.profile().runs == 89
    assert "sgd" in [op.type for op in trainer.step_program().global_block().ops]

    program = trainer.program()
    del trainer
    gc.collect()
    np.testing.assert_allclose(program.scope["w"], [[2], [-3]], atol=1e-3)


def test_the_trainer_reads_files_and_leaves_the_program_alone():
    np.save("x.npy", X.astype(np.float64))
    np.save("y.npy", TARGET)
    program = dense()
    trainer = weir.Trainer(program, {"x": Path("x.npy")}, "y.npy", loss="mse", optimizer="sgd")
    trainer.train()
    gradient = X.T @ (2 * (H - TARGET) * (H > 0) / H.size)
    np.testing.assert_allclose(trainer.program().scope["w"], W - 1e-3 * gradient, rtol=1e-5)
    assert program.scope["w"].tolist() == W.tolist()
    assert any("f64" in notice for notice in trainer.notices)


@pytest.mark.parametrize("raises", [False, True])
def test_a_stopped_run_resumes_to_the_same_bits(raises):
    whole = line_trainer(epochs=2)
    whole.train()
    first = line_trainer(epochs=2, checkpoint=Path("run"))

    def on_step(report):
        if report.step == 3:
            if raises:
                raise ZeroDivisionError
            first.stop()

    if raises:
        with pytest.raises(ZeroDivisionError):
            first.train(on_step)
    else:
        assert not first.train(on_step)
    second = line_trainer(epochs=2, checkpoint=shutil.copytree("run", "copy"), resume=True)
    assert second.steps_taken == first.steps_taken == 3
    for trainer in (first, second):
        assert trainer.train()
        assert trainer.program().scope["w"].tolist() == whole.program().scope["w"].tolist()


def test_on_step_may_run_the_program_but_not_train():
    trainer, executor, seen = line_trainer(steps=2), weir.Executor(), []

    def on_step(_):
        seen.append(executor.run(trainer.program(), {"x": np.eye(2, dtype=np.float32)})[0].tolist())
        with pytest.raises(weir.Error, match="training already"):
            trainer.train()

    trainer.train(on_step)
    assert seen[0] != seen[1] == trainer.program().scope["w"].tolist()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"loss": "hinge"}, weir.Error, "'hinge'. Give one of cross_entropy, bce, mse"),
        ({"optimizer": "lion"}, weir.Error, "one of sgd, momentum, adam, adamw"),
        ({"batch_size": 0}, weir.Error, "batch_size is 0"),
        ({"freeze": "nothing*"}, weir.Error, "nothing"),
        ({"seed": -1}, TypeError, "seed is -1"),
        ({"lr": 1}, TypeError, "no option 'lr'.* learning_rate"),
        ({"learning_rate": 1e30, "epochs": 9}, weir.Error, "not finite"),
    ],
)
def test_a_bad_option_is_explained(options, error, message):
    with pytest.raises(error, match=message):
        line_trainer(**options).train()
