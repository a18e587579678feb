"""Other threads, signals and exits during a run. A run that is not interrupted here never ends."""

import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import FOREVER, W, X, counter, dense, line_trainer, output_of

import weir


@contextlib.contextmanager
def alarms(handler):
    """Calls the handler again and again, as a signal's, while the library works."""

    def on_alarm(_, frame):
        # Elsewhere, the call has not begun or is over.
        if frame.f_code.co_name in ("run", "train", "tune", "explain"):
            handler()

    earlier = signal.signal(signal.SIGALRM, on_alarm)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def interrupt():
    raise KeyboardInterrupt


def wait_for_refusal(use):
    while True:
        try:
            use()
        except weir.Error as error:
            return str(error)


def test_threads_share_an_executor():
    program, executor = dense(), weir.Executor(threads=1)
    feeds = [np.tile(X, (1 + count % 5, 1)) * count for count in range(200)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: executor.run(program, {"x": x})[0].tolist(), feeds)
    assert list(results) == [np.maximum(x @ W, 0).tolist() for x in feeds]


def test_another_thread_works_during_an_endless_run_and_ctrl_c_ends_it():
    program, executor = counter(), weir.Executor()

    def meanwhile():
        try:
            refusal = wait_for_refusal(lambda: program.scope.update(step=1.0))
            program.blocks[1].ops[0].type = "mul"
            return refusal, executor.run(program, {"start": 2.0, "limit": 1.0})[0]
        finally:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        seen = pool.submit(meanwhile)
        executor.run(program, FOREVER)
    signal.signal(signal.SIGINT, earlier)
    refusal, result = seen.result()
    assert "while a run uses it" in refusal
    assert result == 2
    program.scope["step"] = 3.0
    assert executor.run(program, {"start": 1.0, "limit": 10.0})[0] == 27


def test_ctrl_c_ends_tuning():
    with pytest.raises(KeyboardInterrupt), alarms(interrupt):
        weir.tune(counter(), FOREVER)


def test_ctrl_c_ends_training_with_a_checkpoint():
    trainer = line_trainer(epochs=10**8, checkpoint="run")
    with pytest.raises(KeyboardInterrupt), alarms(interrupt):
        trainer.train()
    resumed = line_trainer(epochs=10**8, checkpoint="run", resume=True)
    assert any(Path("run").iterdir())
    assert resumed.steps_taken == trainer.steps_taken > 0
    taken = trainer.steps_taken
    assert not trainer.train(lambda _: trainer.stop())
    assert trainer.steps_taken == taken + 1


def test_only_a_second_ctrl_c_cuts_a_training_step_short():
    program, interruptions = counter(), []
    program.add_persistable("total", 0.0)
    program.global_block().append_op("assign", ["total", program.outputs[0]])

    def count_and_interrupt():
        interruptions.append(None)
        interrupt()

    with pytest.raises(KeyboardInterrupt), alarms(count_and_interrupt):
        weir.Executor().run(program, FOREVER)
    assert (len(interruptions), program.scope["total"]) == (2, 0)


def test_a_signal_handler_cannot_start_a_run_during_another():
    executor = weir.Executor()
    refused = pytest.raises(weir.Error, match="signal handler")
    with refused, alarms(lambda: executor.run(dense(), {"x": X})):
        executor.run(counter(), FOREVER)


def test_weights_in_training_are_refused_and_another_thread_stops_it():
    trainer = line_trainer(epochs=10**8)
    program = trainer.program()
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(trainer.train)
        try:
            assert "training step" in wait_for_refusal(lambda: program.scope["w"])
            with pytest.raises(weir.Error, match="training step"):
                weir.Executor().run(program, {"x": X})
        finally:
            trainer.stop()
    assert finished.result() is False


def test_the_process_exits_while_daemon_threads_run():
    script = """
        import threading, weir
        from support import FOREVER, X, counter, dense, line_trainer

        def serve(program=dense(), executor=weir.Executor()):
            while True:
                executor.run(program, {"x": X})

        trainer = line_trainer(epochs=10**8)
        threading.Thread(target=weir.Executor().run, args=(counter(), FOREVER), daemon=True).start()
        threading.Thread(target=serve, daemon=True).start()
        threading.Thread(target=trainer.train, args=(repr,), daemon=True).start()
        while trainer.steps_taken < 10:
            pass
        print("done")
    """
    assert output_of(script) == "done"


def test_a_forked_child_runs_on_several_threads():
    script = """
        import os, signal, numpy as np, weir
        program = weir.load_from_bytes(b"weir 1; input x; y = matmul(x, x); output y")
        executors = [weir.Executor(threads=2, use_mkldnn=switch) for switch in (False, True)]
        def works():
            feed = {"x": np.ones((512, 512), np.float32)}
            return all((executor.run(program, feed)[0] == 512).all() for executor in executors)
        before = works()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if works() else 1)
        print(before, os.wait()[1], works())
    """
    assert output_of(script, PYTHONWARNINGS="ignore") == "True 0 True"
