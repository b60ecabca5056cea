"""The scalars in which a call's arguments and result are passed, and the place of each."""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_scalars, is_composite, scalar_types, scalars_of
from imugi.ir.attributes import EMPTY_SET, AttributeSet
from imugi.ir.conventions import VECTOR_CONVENTION
from imugi.ir.function import Function
from imugi.ir.types import Kind, Type
from imugi.machine.convention import Passed
from imugi.mir.code import VectorDuty


@final
class CallSignature:
    """The scalars of a call's arguments and result, and their places."""

    def __init__(
        self,
        graph: Graph,
        result: Type,
        parameters: list[tuple[Type, AttributeSet]],
        fixed_count: int,
    ) -> None:
        convention = graph.machine.convention
        self.result = result
        self.result_attributes = EMPTY_SET
        self.parameters = [type for type, _ in parameters]
        self.fixed_count = fixed_count
        self.results: list[Passed] = []
        self.result_types = _describe(graph, result, False, self.results)
        self.returns_in_memory = not convention.assign_results(self.results)
        self.types: list[Type] = []
        self.attributes: list[AttributeSet] = []
        self.places: list[Passed] = []
        if self.returns_in_memory:
            self._add(graph, graph.word, EMPTY_SET, False)
        for index, (type, attributes) in enumerate(parameters):
            self._add(graph, type, attributes, index >= fixed_count)
        self.stack_size = convention.assign(self.places)
        # Of a function's own, by index: where its result and its indirect arguments are.
        self.addresses: dict[int, Node] = {}

    def _add(self, graph: Graph, type: Type, attributes: AttributeSet, is_variadic: bool) -> None:
        for scalar in _describe(graph, type, is_variadic, self.places):
            place = self.places[len(self.types)]
            place.is_variadic = is_variadic
            place.is_chain = attributes.has("nest")
            self.types.append(scalar)
            self.attributes.append(attributes)

    def vector_duty(self, graph: Graph, function: Function | None, convention: int) -> int:
        """That of a function with this signature, if it is known which."""
        if not graph.has_vectors:
            return VectorDuty.PROMISED if convention == VECTOR_CONVENTION else VectorDuty.NONE
        from imugi.codegen.vector.calls import vector_duty

        places = self.places if self.returns_in_memory else self.places + self.results
        return vector_duty(graph, function, convention, places)


def _may_hold_vectors(graph: Graph, type: Type) -> bool:
    return graph.has_vectors and (is_composite(type) or type.kind == Kind.TARGET)


def _describe(graph: Graph, type: Type, is_variadic: bool, places: list[Passed]) -> list[Type]:
    """The types of the scalars in which such a value is passed. Adds a place for each."""
    if _may_hold_vectors(graph, type):
        from imugi.codegen.vector.calls import describe_vectors

        return describe_vectors(graph, type, is_variadic, places)
    types = scalar_types(graph, type)
    for each in types:
        places.append(Passed(each.width, each.is_float))
    return types


def taken_apart(graph: Graph, value: Node, is_variadic: bool) -> list[Node]:
    if _may_hold_vectors(graph, value.type):
        from imugi.codegen.vector.carriers import to_carriers

        return to_carriers(graph, value, is_variadic)
    return scalars_of(value)


def put_together(graph: Graph, type: Type, stack: list[Node]) -> Node:
    """Pops the value's scalars."""
    if _may_hold_vectors(graph, type):
        from imugi.codegen.vector.carriers import from_carriers

        return from_carriers(graph, type, stack)
    return from_scalars(graph, type, [stack.pop() for _ in scalar_types(graph, type)])
