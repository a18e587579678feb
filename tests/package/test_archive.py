import re


def test_the_command_runs_its_demo(run, prefix):
    assert "Operator Timing Report" in run(prefix / "bin/weir", "demo")


def test_it_needs_no_library_of_an_environment(run, prefix):
    for binary in ("bin/weir", "lib/libweir.so"):
        found = re.findall(r"=> (.*) \(", run("ldd", prefix / binary))
        outside = [path for path in found if not path.startswith(str(prefix))]
        assert outside != found
        assert all(path.startswith(("/lib", "/usr/lib")) for path in outside), outside


def test_it_holds_the_licences(prefix):
    folder = prefix / "share/doc/weir"
    assert "Apache License" in (folder / "LICENSE").read_text()
    for name in ("onednn", "libprotobuf", "libabseil", "libonnx", "fmt", "eigen", "libhwy"):
        assert any((folder / "third-party" / name).iterdir())


def test_a_project_switches_backend_by_the_flag_alone(run, build, prefix):
    folder = build(prefix / "share/doc/weir/examples")
    on, off = (run(folder / "run_model", FLAGS_use_mkldnn=value) for value in "10")
    assert on.startswith("y = 31, 0") and off.startswith("y = 31, 0")
    assert "onednn" in on and "onednn" not in off
    assert "is inside" in run(folder / "train_model")


def test_a_plugin_built_against_it_loads(run, prefix, plugin, snake_model):
    options = ["--plugin", plugin, "--override", "type:matmul=sparse"]
    plan = run(prefix / "bin/weir", "explain", snake_model, *options)
    assert "SparseMatmul" in plan and "Snake" in plan


def test_it_compiles_a_model_with_no_checkout(run, build, prefix, tmp_path):
    model = tmp_path / "m.weir"
    model.write_text("weir 1\ninput x: f32[2, 3]\ny = transpose(x)\noutput y\n")
    run(prefix / "bin/weir", "compile", model, "--output-dir", tmp_path / "net")
    assert (build(tmp_path / "net") / "libmodel.a").exists()
