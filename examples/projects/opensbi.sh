#!/bin/bash
# Builds the OpenSBI firmware with its Makefile, and boots it on QEMU's virt board.
source "$(dirname "$0")/common.sh"

unpack opensbi opensbi
cd opensbi
# This leaves out the emulation of misaligned vector accesses, which version 1.6 adds.
make "$jobs" CC=imugi-cc CROSS_COMPILE=riscv64-linux-gnu- PLATFORM=generic CC_SUPPORT_VECTOR=n

# Its test payload prints a line through the firmware's console, and then waits for ever.
timeout 10 qemu-system-riscv64 -machine virt -smp 2 -display none -serial file:console.txt \
  -bios build/platform/generic/firmware/fw_payload.bin || true
cat console.txt
grep -q "Test payload running" console.txt
echo "opensbi passed"
