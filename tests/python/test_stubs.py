"""Holds what type checkers read to what the module does."""

import ast
import re
from pathlib import Path

import pytest
from support import X, dense, line_trainer

import weir
from weir import _core, _options

STUB = ast.parse(Path(weir.__file__).with_name("_core.pyi").read_text())


def declarations(node):
    for child in node.body:
        if isinstance(child, ast.AnnAssign):
            yield child.target.id, child
        elif isinstance(child, ast.ClassDef | ast.FunctionDef):
            yield child.name, child


def assert_declares(node, actual):
    declared = dict(declarations(node))
    members = {name for name in vars(actual) if not name.startswith("_")}
    if hasattr(vars(actual).get("__init__"), "__nb_signature__"):
        members.add("__init__")
    assert set(declared) == members, actual
    for name, child in declared.items():
        member = getattr(actual, name)
        if isinstance(child, ast.ClassDef):
            assert_declares(child, member)
        elif isinstance(child, ast.FunctionDef):
            is_property = "property" in map(ast.unparse, child.decorator_list)
            assert is_property == isinstance(member, property), name
            if not is_property:
                assert shape_of(child) == shape_of(signature_of(member)), name


def signature_of(function):
    # Defaults appear as \0 or \=0, and an array's type has keywords in its brackets.
    text = re.sub(r"\\=?\d+|ndarray\[.*?\]", "...", function.__nb_signature__[0][0])
    return ast.parse(f"{text}: ...").body[0]


def shape_of(function):
    """The number of arguments and of their defaults, and whether there is a result."""
    arguments = function.args
    count = len(arguments.posonlyargs + arguments.args)
    return count, len(arguments.defaults), ast.unparse(function.returns) == "None"


def test_the_stub_declares_the_module():
    assert_declares(STUB, _core)
    assert Path(weir.__file__).with_name("py.typed").exists()


@pytest.mark.parametrize(
    ("declared", "call"),
    [
        (_options.ExecutorOptions, weir.Executor),
        (_options.TuneOptions, lambda **keywords: weir.tune(dense(), **keywords)),
        (
            _options.CompileOptions,
            lambda **keywords: weir.compile(dense(), {"x": X}, "", **keywords),
        ),
        (
            _options.AppendOptimizerOptions,
            lambda **keywords: weir.append_optimizer(dense(), {}, **keywords),
        ),
        (_options.TrainerOptions, line_trainer),
    ],
)
def test_the_declared_options_are_those_that_are_read(declared, call):
    with pytest.raises(TypeError) as refusal:
        call(unknown=1)
    read = str(refusal.value).partition("The options are ")[2].rstrip(".").split(", ")
    assert sorted(read) == sorted(declared.__annotations__)
