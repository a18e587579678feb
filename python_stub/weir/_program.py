"""Programs and their blocks."""

import copy
import operator
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from numpy.typing import DTypeLike

from weir import _core
from weir._arrays import Value, to_tensor
from weir._core import Error
from weir._op import Op, make_op
from weir._scope import Scope
from weir._variable import Names, Size, Variable, from_fields, name_of, names_of, text_of, to_fields


@dataclass(frozen=True)
class Block:
    """An ordered list of ops. Edits check only their indices; Program.verify() checks the rest."""

    _model: _core.Model = field(repr=False)
    idx: int

    @property
    def parent_idx(self) -> int:
        """-1 for the global block."""
        return self._model.parent(self.idx)

    @property
    def ops(self) -> tuple[Op, ...]:
        names = self._model.op_names(self.idx)
        return tuple(Op(self._model, self.idx, name, index) for index, name in enumerate(names))

    @property
    def inputs(self) -> tuple[Variable, ...]:
        return tuple(map(from_fields, self._model.inputs(self.idx)))

    @property
    def outputs(self) -> tuple[Variable, ...]:
        return tuple(map(from_fields, self._model.outputs(self.idx)))

    def add_input(
        self, name: str, dtype: DTypeLike | None = None, shape: Iterable[Size] | None = None
    ) -> str:
        """Declares an input and returns its name. A size is a number, a name or None."""
        self._model.add_input(self.idx, to_fields(name, dtype, shape))
        return name

    def set_outputs(self, outputs: Names) -> None:
        """Replaces the outputs. Those that stay keep their declared types."""
        known = {fields[0]: fields for fields in self._model.outputs(self.idx)}
        wanted = [known.get(name) or to_fields(name, None, None) for name in names_of(outputs)]
        self._model.set_outputs(self.idx, wanted)

    def insert_op(
        self,
        index: int,
        type: str,
        inputs: Names | None = None,
        outputs: Names | None = None,
        attrs: Mapping[str, Any] | None = None,
        *,
        name: str = "",
        blocks: Iterable[int] = (),
        use_mkldnn: bool | None = None,
    ) -> Op:
        """Inserts an op ahead of the one at `index`. `attrs` may hold `op_role`."""
        index = self._resolve(index)
        attrs = dict(attrs or {})
        if use_mkldnn is not None:
            attrs["use_mkldnn"] = use_mkldnn
        op = make_op(type, inputs, outputs, attrs, name, blocks)
        return Op(self._model, self.idx, self._model.insert_op(self.idx, index, op), index)

    def append_op(
        self,
        type: str,
        inputs: Names | None = None,
        outputs: Names | None = None,
        attrs: Mapping[str, Any] | None = None,
        *,
        name: str = "",
        blocks: Iterable[int] = (),
        use_mkldnn: bool | None = None,
    ) -> Op:
        end = self._model.op_count(self.idx)
        return self.insert_op(
            end, type, inputs, outputs, attrs, name=name, blocks=blocks, use_mkldnn=use_mkldnn
        )

    def remove_op(self, index: int) -> None:
        self._model.remove_op(self.idx, self._resolve(index))

    def _resolve(self, index: int) -> int:
        """Counts a negative index from the end."""
        count = self._model.op_count(self.idx)
        if operator.index(index) < -count:
            raise Error(f"block {self.idx} has no op {index}. Use an index of {-count} or more.")
        return index + count if index < 0 else index


class Program:
    """Blocks of ops, of which the global block runs, with the scope that holds their weights."""

    def __init__(self) -> None:
        self._model = _core.Model.empty()

    @classmethod
    def _of(cls, model: _core.Model) -> "Program":
        program = cls()
        program._model = model
        return program

    @classmethod
    def _from_bytes(cls, model: bytes, weights: bytes) -> "Program":
        return cls._of(_core.load_from_bytes(model, weights))

    @property
    def scope(self) -> Scope:
        return Scope._of(self._model.scope())

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(Block(self._model, index) for index in range(self._model.block_count()))

    def global_block(self) -> Block:
        return Block(self._model, 0)

    @property
    def inputs(self) -> tuple[Variable, ...]:
        return self.global_block().inputs

    @property
    def outputs(self) -> tuple[Variable, ...]:
        return self.global_block().outputs

    @property
    def persistables(self) -> tuple[Variable, ...]:
        """The variables whose values are in the scope."""
        return tuple(from_fields(fields) for fields, _ in self._model.persistables())

    @property
    def parameters(self) -> tuple[Variable, ...]:
        """The persistables that are weights, and not statistics, masks or fixed tables."""
        listed = self._model.persistables()
        return tuple(from_fields(fields) for fields, is_parameter in listed if is_parameter)

    @property
    def metadata(self) -> Mapping[str, str]:
        return MappingProxyType(self._model.metadata())

    def set_metadata(self, key: str, value: str) -> None:
        self._model.set_metadata(text_of(key, "the key"), text_of(value, "the value"))

    def add_block(self, parent_idx: int = 0) -> Block:
        """Adds a block for an `if` or a `while` of that parent to own."""
        return Block(self._model, self._model.add_block(parent_idx))

    def add_persistable(self, name: str, value: Value, *, is_parameter: bool = True) -> str:
        """Declares a persistable, sets it to a copy of the value, and returns its name."""
        self._model.add_persistable(name_of(name), to_tensor(value, name), is_parameter)
        return name

    def clone(self, scope: Scope | None = None) -> "Program":
        """Copies the ops. The copy shares this program's scope, unless it is given another."""
        if not isinstance(scope, Scope | None):
            raise TypeError(f"scope is a {type(scope).__name__}. Give a weir.Scope.")
        shared = self.scope if scope is None else scope
        return Program._of(self._model.with_scope(shared._scope))

    def __copy__(self) -> "Program":
        return self.clone()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Program":
        return self.clone(copy.copy(self.scope))

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "program.weirpb")
            _core.save(self._model, path)
            weights = b"".join(file.read_bytes() for file in path.parent.glob("*.safetensors"))
            return Program._from_bytes, (path.read_bytes(), weights)

    def verify(self) -> None:
        """Raises an Error that names the first op to break a rule."""
        self._model.verify()

    def __repr__(self) -> str:
        count = sum(self._model.op_count(block.idx) for block in self.blocks)
        inputs, outputs = (", ".join(names_of(side)) for side in (self.inputs, self.outputs))
        return f"<weir.Program of {count} ops: ({inputs}) -> ({outputs})>"


def model_of(program: Program) -> _core.Model:
    if not isinstance(program, Program):
        raise TypeError(
            f"the program is a {type(program).__name__}. Give a weir.Program, as from weir.load()."
        )
    return program._model
