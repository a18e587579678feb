"""Runs one model on Paddle, in a process of its own. The options are those of `weir`."""

from pathlib import Path

from tools.bench import peer_worker
from tools.bench.peer_worker import Array, Load, Run


def import_paddle(with_onednn: bool) -> Load:
    from paddle import inference

    def load(model: Path, threads: int, optimize: bool) -> Run:
        parameters = model.with_suffix(".pdiparams")
        config = inference.Config(str(model), str(parameters) if parameters.exists() else "")
        if with_onednn:
            config.enable_mkldnn()
        else:
            config.disable_mkldnn()
        config.disable_glog_info()
        config.switch_ir_optim(optimize)
        config.set_cpu_math_library_num_threads(threads)
        predictor = inference.create_predictor(config)

        def run(inputs: dict[str, Array]) -> list[Array]:
            for name in predictor.get_input_names():
                predictor.get_input_handle(name).copy_from_cpu(inputs[name])
            predictor.run()
            names = predictor.get_output_names()
            return [predictor.get_output_handle(name).copy_to_cpu() for name in names]

        return run

    return load


if __name__ == "__main__":
    # With oneDNN, Paddle 3.3 cannot run the JSON format.
    peer_worker.main(
        {"paddle": lambda: import_paddle(False), "paddle-onednn": lambda: import_paddle(True)}
    )
