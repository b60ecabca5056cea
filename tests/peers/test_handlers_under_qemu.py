"""A preemptible handler goes back to the right place, though another trap has come between."""

from pathlib import Path
from shlex import quote

import pytest

FIRMWARE = quote(str(Path(__file__).parents[2] / "examples" / "firmware"))
# Only a CLIC keeps the previous mode in `mcause`, so here the handler puts that back by itself.
NESTED = r"""
#define READ(name) ({ long value; __asm__ volatile("csrr %0, " #name : "=r"(value)); value; })
static volatile long status;
__attribute__((interrupt("machine"), aligned(4))) static void inner(void) {
  __asm__ volatile("csrw mepc, %0" : : "r"(READ(mepc) + 4));
}
__attribute__((interrupt("SiFive-CLIC-preemptible"))) void outer(void) {
  status = READ(mstatus);
  __asm__ volatile("ecall; csrs mstatus, %0" : : "r"(0x1800));
}
void reset(void) {
  __asm__ volatile("csrw mtvec, %0; csrs mstatus, %1" : : "r"(inner), "r"(0x1800));
  __asm__ volatile("csrwi mcause, 3; la t0, 1f; csrw mepc, t0; j outer; 1:" : : : "t0", "memory");
  *(volatile int *)0x100000 = (status & 8) && READ(mcause) == 3 ? 0x5555 : 0x13333;
}
"""


@pytest.mark.parametrize(("width", "level"), [(32, "-O0"), (64, "-Os")])
def test_the_state_of_the_trap_is_put_back(shell, width, level):
    machine = f"-march=rv{width}imac_xsfmclic0p1 -menable-experimental-extensions -mcmodel=medany"
    bare = f"--target=riscv{width}-unknown-elf -nostdlib -T {FIRMWARE}/virt.ld {FIRMWARE}/start.S"
    shell(f"imugi cc {level} {machine} {bare} nested.c", {"nested.c": NESTED})
    board = "-machine virt -bios none -nographic -kernel a.out"
    shell(f"timeout 600 qemu-system-riscv{width} {board} </dev/null")
