#!/bin/bash
# Builds Lua 5.4 with its Makefile, for RISC-V and for this machine, and compares what they print.
# Only Lua 5.1 ships example programs, so they come from there.
source "$(dirname "$0")/common.sh"

unpack lua5.4 lua
unpack lua5.4 lua-native
unpack lua5.1 lua-examples
make "$jobs" -C lua linux CC=imugi-cc AR='riscv64-linux-gnu-ar rc' RANLIB=riscv64-linux-gnu-ranlib
make "$jobs" -C lua-native linux MYCFLAGS=-O0

compare() {
  local program=$1 && shift
  "lua-native/src/$program" "$@" <"$recipes/workload.lua" >expected
  imugi run "lua/src/$program" -- "$@" <"$recipes/workload.lua" >found
  cmp expected found
}

for example in bisect cf factorial fibfor hello life sort xd; do
  compare lua "lua-examples/test/$example.lua"
done
compare lua "$recipes/workload.lua"
compare luac -o - "$recipes/workload.lua"
echo "Lua passed"
