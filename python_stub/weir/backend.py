"""Weir as an `onnx.backend`. This module is itself a backend, and needs the `onnx` package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

try:
    import onnx
    import onnx.backend.base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "weir.backend needs the onnx package. Install it.", name=error.name
    ) from error

import weir

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise weir.Error(f"there are {len(values)} inputs. Give one for each of {list(names)}.")
    feed = dict(zip(names, values, strict=True))
    for name, value in zip(names, values, strict=True):
        if value is not feed[name] and not np.array_equal(value, feed[name]):
            raise weir.Error(f"the input {name!r} is given two values. Give it one.")
    return feed


class BackendRep(onnx.backend.base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, program: weir.Program, executor: weir.Executor) -> None:
        self._program = program
        self._executor = executor
        self._input_names = [variable.name for variable in program.inputs]
        output_names = [variable.name for variable in program.outputs]
        self._outputs = onnx.backend.base.namedtupledict("Outputs", output_names)

    def run(self, inputs: Any, **kwargs: Any) -> Any:
        """Takes a dict, a list in the model's order, or one array. Outputs go by index or name."""
        results = self._executor.run(self._program, _by_name(self._input_names, inputs))
        return tuple.__new__(self._outputs, results)


class Backend(onnx.backend.base.Backend):
    """Further keywords are the options of weir.Executor."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device in ("CPU", "CPU:0")

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether Weir imports the model. prepare() says why it does not."""
        try:
            cls.prepare(model, device, **kwargs)
        except weir.Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if not isinstance(model, onnx.ModelProto):
            raise TypeError(f"the model is a {type(model).__name__}. Give an onnx.ModelProto.")
        if not cls.supports_device(device):
            raise weir.Error(f"cannot run on the device {device!r}. Use 'CPU'.")
        # ONNX's test runner hands a test's tolerances to the backend too.
        options = {key: value for key, value in kwargs.items() if key not in ("rtol", "atol")}
        program = weir.load_from_bytes(model.SerializeToString())
        return BackendRep(program, weir.Executor(weir.CPUPlace(), **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Runs one node, at `opset_version` or else the newest that the onnx package knows."""
        given = _by_name([name for name in node.input if name], inputs)
        feed = {name: np.asarray(value) for name, value in given.items()}
        helper = onnx.helper
        declared = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], "node", declared, outputs),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **kwargs).run(feed)


supports_device = Backend.supports_device
is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
