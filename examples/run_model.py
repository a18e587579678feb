"""Builds a small network, runs it, trains it to find the points in a circle, and profiles it."""

import numpy as np

import weir


def make_program(rng: np.random.Generator) -> weir.Program:
    """A program from a file would be weir.load("model.onnx")."""
    builder = weir.Builder()

    def dense(name: str, x: str, inputs: int, outputs: int) -> str:
        weight = rng.uniform(-1, 1, (inputs, outputs)).astype(np.float32)
        bias = rng.uniform(-1, 1, outputs).astype(np.float32)
        parameters = (
            builder.parameter(f"{name}.weight", weight),
            builder.parameter(f"{name}.bias", bias),
        )
        return builder.call("linear", x, *parameters, name=name)

    point = builder.input("point", "float32", ["batch", 2])
    builder.output(dense("head", builder.call("relu", dense("hidden", point, 2, 32)), 32, 2))
    return builder.build()


def print_epoch(report: weir.StepReport) -> None:
    if report.epoch_loss is not None:
        print(f"epoch {report.epoch}: loss {report.epoch_loss:.3f}")


def main() -> None:
    rng = np.random.default_rng(1)
    program = make_program(rng)
    points = rng.uniform(-1, 1, (2500, 2)).astype(np.float32)
    inside = ((points**2).sum(axis=1) < 0.6).astype(np.int64)
    executor = weir.Executor(weir.CPUPlace())

    def accuracy(of: weir.Program) -> float:
        (scores,) = executor.run(of, feed={"point": points[2000:]})
        return float(np.mean(scores.argmax(axis=1) == inside[2000:]))

    print(f"accuracy before training: {accuracy(program):.3f}")
    trainer = weir.Trainer(
        program, {"point": points[:2000]}, inside[:2000], learning_rate=0.02, epochs=5
    )
    trainer.train(print_epoch)
    trained = trainer.program()  # weir.save(trained, "circle.weir") would keep it.
    print(f"accuracy after training: {accuracy(trained):.3f}\n")

    with executor.profiler() as profile:
        for _ in range(20):
            executor.run(trained, feed={"point": points})
    print(profile.table())


if __name__ == "__main__":
    main()
