import html.parser
import json

import pytest
from support import X, dense

import weir


def test_the_profiler_covers_its_block_but_for_the_warm_up():
    program, executor = dense(), weir.Executor(opt_level=0)
    executor.run(program, {"x": X})
    with executor.profiler(memory=True) as profile:
        for _ in range(4):
            executor.run(program, {"x": X})
        with executor.profile_event("decode"):
            assert profile.runs == 3
    executor.run(program, {"x": X})

    report = profile.to_dict()
    assert [(op["name"], op["calls"]) for op in report["ops"]] == [("fc", 3), ("act", 3)]
    assert report["run_ms"] == pytest.approx(profile.run_ms, abs=1e-5)
    assert report["memory"]["peak_bytes"] >= X.nbytes
    assert [(event["name"], event["calls"]) for event in report["user_timings"]] == [("decode", 1)]
    assert "decode" in [
        event["name"] for event in json.loads(profile.chrome_trace())["traceEvents"]
    ]
    assert "Operator Timing Report" in str(profile)
    assert "_fc" in profile.table("name")
    with pytest.raises(weir.Error, match="one of execution, avg"):
        profile.table("slowest")


def test_markers_bound_a_phase():
    program, executor = dense(), weir.Executor(enable_profile=True)
    block = program.global_block()
    for index, position in ((0, "B"), (2, "E")):
        block.insert_op(index, "marker", attrs={"marker_role": "forward", "marker_pos": position})
    executor.run(program, {"x": X})
    phases = {op["name"]: op["phase"] for op in executor.profile().to_dict()["ops"]}
    assert (phases["fc"], phases["act"]) == ("forward", "")
    executor.reset_profile()
    assert executor.profile().runs == 0


def test_a_notebook_gets_the_report_in_one_sandboxed_frame():
    program, executor = dense(), weir.Executor()
    program.global_block().append_op("neg", "y", "z", name='"></iframe><b>&amp;')
    with executor.profiler() as profile:
        executor.run(program, {"x": X}, "z")
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(profile._repr_html_())
    ((tag, attributes),) = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == profile.html()


def test_a_profile_of_no_runs_has_reports():
    with weir.Executor().profiler() as profile:
        pass
    assert profile.to_dict()["ops"] == []
    assert profile._repr_html_().startswith("<iframe")


def test_a_profile_that_would_mislead_is_refused():
    executor = weir.Executor()
    with pytest.raises(weir.Error, match="already"), executor.profiler(), executor.profiler():
        pass
    with pytest.raises(weir.Error, match="enable_profile=True"):
        executor.profile()
    weir.set_flags({"FLAGS_use_mkldnn": True})
    with pytest.raises(weir.Error, match="flags have changed"), executor.profiler():
        pass
