"""A function unit: the circuit of a set of instructions, shared and cut into stages.

Each meaning is carried out on wires (`meanings.py`), in one netlist, so what two instructions
compute alike is there once. Multipliers and shifters are dear enough to share even when their
operands differ (`sharing.py`). The instructions that answer in the same cycle form a group, whose
results meet in one multiplexer. Last, registers cut the logic into stages (`pipeline.py`).

Both cores wait for the unit, so it holds one instruction at a time. The exception is that VexRiscv
starts the next in the cycle in which the last answers. So that the next sees the right state,
either all state is written a stage before the answer, or none is read in stage 0. The unit takes
whichever gives the shorter cycle.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from imugi.hardware.interfaces import SOURCE_PORTS, UnitInterface, check_carried, port_of
from imugi.hardware.meanings import XLEN, OnWires
from imugi.hardware.netlist import ZERO, Bits, Cell, constant, sign_extended, zero_extended
from imugi.hardware.operators import CircuitBuilder
from imugi.hardware.pipeline import cut_into_stages
from imugi.hardware.sharing import share_operators
from imugi.isa.encoding import Field
from imugi.isa.instructions import Declaration


@dataclass
class StateWrite:
    name: str
    enable: Bits
    value: Bits


@dataclass
class AnswerGroup:
    """The instructions that answer in the stage `last`."""

    last: int
    result: Bits
    goes_on: Bits  # Whether the instruction is one of a later group.
    writes: list[StateWrite] = field(default_factory=list)


class FunctionUnit:
    """Raises InputError if the interface cannot carry one of the instructions."""

    def __init__(self, declarations: list[Declaration], interface: UnitInterface) -> None:
        check_carried(declarations, interface)
        self.declarations = declarations
        self.interface = interface
        self.circuit = circuit = CircuitBuilder()
        self.state: dict[str, Bits] = {}
        self._ports = {name: circuit.source("input", name, XLEN) for name in SOURCE_PORTS}
        seen = iter(circuit.source("input", interface.word_port, interface.visible.bit_count()))
        self._word = tuple(next(seen) if bit else ZERO for bit in constant(interface.visible, XLEN))

        self._chosen = [self._decode(each) for each in declarations]
        self._lasts = [interface.last_stage(each) for each in declarations]
        self._values = [self._compute(each) for each in declarations]
        share_operators(circuit, self._chosen, self._lasts, self._values)
        circuit.owner = ""
        quickest = interface.core.latency("custom") - interface.overhead - 1
        self.groups = [self._group(last) for last in sorted(set(self._lasts)) or [quickest]]
        # What PicoRV32 asks at once: is it ours, and has it a result?
        self.flags: dict[str, Bits] = {}
        if interface.opcode is None:
            writers = [bit for bit, each in zip(self._chosen, declarations) if each.defs]
            self.flags["is_ours"] = (circuit.any_of(self._chosen),)
            self.flags["has_result"] = (circuit.any_of(writers),)

        self.write_lead = 0  # By how many stages state is written before the answer.
        self.cells: list[Cell] = circuit.trim([word for word, _ in self.outputs()])
        if self.state and interface.overlaps:
            self.write_lead = min((0, 1), key=self._cut)
        self.cycle = self._cut(self.write_lead)  # The slowest stage, in look-up tables.

    def outputs(self) -> list[tuple[Bits, int]]:
        """Each word that the control logic reads, and the stage in which it does."""
        found = [(word, 0) for word in self.flags.values()]
        for group in self.groups:
            found += [(group.result, group.last), (group.goes_on, group.last)]
            for write in group.writes:
                found += [
                    (each, group.last - self.write_lead) for each in (write.enable, write.value)
                ]
        return found

    def _cut(self, write_lead: int) -> float:
        self.write_lead = write_lead
        state_stage = 1 - write_lead if self.interface.overlaps else 0
        return cut_into_stages(self.circuit, self.cells, self.outputs(), state_stage)

    def _decode(self, declaration: Declaration) -> int:
        assert declaration.encoding is not None
        telling = declaration.fixed_mask & self.interface.visible
        places = [place for place in range(XLEN) if telling >> place & 1]
        wanted = tuple(declaration.encoding.bits >> place & 1 for place in places)
        truth = self.circuit.equal(tuple(self._word[place] for place in places), wanted)
        cell = self.circuit.cell_of(truth)
        if cell.kind == "eq":
            cell.name = f"is_{declaration.name}"
        return truth

    def _field(self, field: Field) -> Bits:
        bits = [ZERO] * field.width
        for low, length, position in field.pieces:
            bits[low : low + length] = self._word[position : position + length]
        if field.values is not None:
            return self.circuit.look_up(field.values, zero_extended(tuple(bits), XLEN))
        return (sign_extended if field.signed else zero_extended)(tuple(bits), XLEN)

    def _compute(self, declaration: Declaration) -> dict[str, Bits]:
        """The result, under "", and for each state that it sets, the value and then the enable."""
        circuit, meaning = self.circuit, declaration.meaning
        assert meaning is not None
        circuit.owner = declaration.name
        for name in declaration.implicit_reads + declaration.implicit_writes:
            if name not in self.state:
                self.state[name] = circuit.source("state", f"state_{name}", XLEN)
        inputs = dict(self.state)
        for each in declaration.encoded:
            assert each.field is not None
            inputs[f"#{each.name}"] = number = self._field(each.field)
            inputs[each.name] = self._ports.get(port_of(each), ()) if each.is_register else number
        algebra = OnWires(circuit)
        words = {name: algebra.wires(bits) for name, bits in inputs.items()}
        values = {"": constant(0, XLEN)}
        for target, acts, value in algebra.effects(meaning, words):
            if target in declaration.implicit_writes:
                earlier = values.get(target, (*value.bits, ZERO))
                enable = circuit.any_of([acts.bits[0], earlier[-1]])
                values[target] = (*circuit.mux(acts.bits[0], value.bits, earlier[:-1]), enable)
            else:
                values[""] = value.bits
        return values

    def _group(self, last: int) -> AnswerGroup:
        circuit = self.circuit
        rows = list(zip(self._chosen, self._lasts, self._values))
        members = [(truth, values) for truth, own, values in rows if own == last]
        results = [(truth, values[""]) for truth, values in members] or [(ZERO, constant(0, XLEN))]
        goes_on = circuit.any_of([truth for truth, own, _ in rows if own > last])
        group = AnswerGroup(last, circuit.pick(results, otherwise_zero=True), (goes_on,))
        for name in self.state:
            if writers := [(truth, values[name]) for truth, values in members if name in values]:
                enables = [circuit.gate("and", (truth,), word[-1:])[0] for truth, word in writers]
                value = circuit.pick([(truth, word[:-1]) for truth, word in writers], False)
                group.writes.append(StateWrite(name, (circuit.any_of(enables),), value))
        return group
