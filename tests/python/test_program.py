import gc

import numpy as np
import pytest
from support import W, X, counter, dense

import weir
from weir import OpRole, Variable


def run(program, feed):
    return [result.tolist() for result in weir.Executor().run(program, feed)]


def test_a_program_describes_itself():
    program = dense(transpose_b=False)
    program.add_persistable("mask", [True], is_parameter=False)
    program.set_metadata("author", "Ada")
    assert program.inputs == (Variable("x", "float32", ("batch", 2)),)
    assert program.outputs == (Variable("y", None, None),)
    assert program.parameters == (Variable("w", "float32", (2, 3)),)
    assert program.persistables[1] == Variable("mask", "bool", (1,))
    assert program.metadata == {"author": "Ada"}
    assert repr(program) == "<weir.Program of 2 ops: (x) -> (y)>"
    fc, _ = program.global_block().ops
    assert (fc.name, fc.type, fc.inputs, fc.outputs) == ("fc", "matmul", ("x", "w"), ("h",))
    assert fc.attrs == {"transpose_b": False, "op_role": OpRole.Forward}
    with pytest.raises(weir.Error, match="does not set 'axis'"):
        fc.attr("axis")


def test_edits_change_the_result_of_the_next_run():
    program, executor = dense(), weir.Executor()
    executor.run(program, {"x": X})
    block = program.global_block()
    act = block.ops[1]
    block.insert_op(-1, "neg", ["h"], ["minus"])
    act.inputs = ["minus"]
    act.type = "leaky_relu"
    act.set_attr("alpha", np.float32(0.5))
    act.outputs = ["z"]
    block.set_outputs(["z"])
    minus = -(X @ W)
    assert executor.run(program, {"x": X})[0].tolist() == np.maximum(minus, minus / 2).tolist()


def test_an_op_follows_edits_and_outlives_its_program():
    program = dense()
    block = program.global_block()
    fc, act = block.ops
    del program
    gc.collect()
    for _ in range(100):
        block.insert_op(0, "marker")
    assert (act.idx, act.type, act) == (101, "relu", block.ops[-1])
    block.remove_op(fc.idx)
    assert act.idx == 100
    assert "removed" in repr(fc)
    with pytest.raises(weir.Error, match='"fc" was removed'):
        fc.set_attr("use_mkldnn", True)


@pytest.mark.parametrize(
    "value", [True, 3, 2.5, "text", [1, -1], [0.5, 2.0], ["a", "b"], [], 2**63 - 1]
)
def test_an_attribute_keeps_its_kind(value):
    op = dense().global_block().ops[0]
    op.set_attr("key", value)
    assert repr(op.attr("key")) == repr(value)
    op.set_attr("key", None)
    assert "key" not in op.attrs


def test_an_array_attribute_is_a_copy():
    value = np.int32([1, 2])
    program = weir.Program()
    op = program.global_block().append_op("constant", outputs="c", attrs={"value": value})
    value[:] = 0
    assert op.attr("value").tolist() == [1, 2]
    assert weir.Executor().run(program, fetch_list="c")[0].tolist() == [1, 2]


def test_op_role_is_an_attribute():
    op = dense().global_block().append_op("marker", attrs={"op_role": OpRole.Backward})
    assert op.attr("op_role") is OpRole.Backward
    op.set_attr("op_role", OpRole.Loss | OpRole.Backward)
    assert op.attr("op_role") is OpRole.LossBackward


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        (lambda block: block.insert_op(3, "marker"), weir.Error, "index from 0 to 2"),
        (lambda block: block.remove_op(2), weir.Error, "index below 2"),
        (lambda block: block.remove_op(-3), weir.Error, "-2 or more"),
        (lambda block: block.append_op("marker", name="fc"), weir.Error, "two ops are named"),
        (lambda block: block.append_op("relu", [X]), TypeError, "Give its name"),
        (lambda block: block.ops[0].set_attr("op_role", 3), weir.Error, "member of weir.OpRole"),
        (lambda block: block.ops[0].set_attr("axis", [1, "a"]), TypeError, "attribute 'axis'"),
        (lambda block: block.add_input("z", "i8"), weir.Error, "one of float32"),
        (lambda block: block.add_input("z", np.int8, [-2]), weir.Error, "size -2"),
    ],
)
def test_a_bad_edit_changes_nothing(edit, error, message):
    program = dense()
    with pytest.raises(error, match=message):
        edit(program.global_block())
    assert run(program, {"x": X}) == [np.maximum(X @ W, 0).tolist()]


def test_verify_names_the_op():
    program = dense()
    program.global_block().remove_op(0)
    with pytest.raises(weir.Error, match='"act"'):
        program.verify()


def test_a_clone_has_its_own_ops_and_the_same_weights():
    program = dense()
    clone = program.clone()
    clone.global_block().ops[1].type = "neg"
    clone.scope["w"] = 2 * W
    assert clone.scope == program.scope
    assert run(clone, {"x": X}) == [(-2 * X @ W).tolist()]
    assert run(program, {"x": X}) == [np.maximum(2 * X @ W, 0).tolist()]

    other = weir.Scope()
    other["w"] = -W
    assert run(clone.clone(other), {"x": X}) == [(X @ W).tolist()]


def test_a_scope_is_a_mapping_of_copies():
    scope, value = weir.Scope(), W.copy()
    scope.update(b=value, a=1)
    value[:] = 0
    assert list(scope) == ["a", "b"]
    assert scope["b"].tolist() == W.tolist()
    with pytest.raises(ValueError, match="read-only"):
        scope["b"][0] = 0
    del scope["a"]
    with pytest.raises(KeyError):
        scope["a"]


def test_the_builder_writes_loops():
    program = counter()
    assert run(program, {"start": 0.5, "limit": 4.0}) == [4.5]
    (body,) = program.global_block().ops[-1].blocks
    assert program.blocks[body].parent_idx == 0
    assert [op.type for op in program.blocks[body].ops] == ["add", "less"]


def test_the_builder_writes_branches_and_several_outputs():
    builder = weir.Builder()
    flag = builder.input("flag", bool, [])
    a, b = builder.append("split", builder.constant([7, 2]), ["", ""])
    builder.output(*builder.if_(flag, lambda: builder.call("sub", a, b), lambda: [b]))
    program = builder.build()
    assert [run(program, {"flag": flag}) for flag in (True, False)] == [[[5]], [[2]]]


def test_blocks_can_be_added_by_hand():
    program = weir.Program()
    main, then, otherwise = program.global_block(), program.add_block(), program.add_block()
    main.add_input("flag", "bool", [])
    main.add_input("x", "int64", [-1])
    for block, type in ((then, "neg"), (otherwise, "sign")):
        block.set_outputs(block.append_op(type, "x", type).outputs)
    main.set_outputs(main.append_op("if", "flag", "y", blocks=[then.idx, otherwise.idx]).outputs)
    assert [run(program, {"flag": flag, "x": [5]}) for flag in (True, False)] == [[[-5]], [[1]]]
