#!/bin/sh
# run.sh vexriscv|picorv32 FOLDER FILE... [FLAG...]
# Compiles a program, and runs it on the core's own Verilog with the unit that is in FOLDER.
# It needs Verilator, picolibc, and the core: pip install pythondata-cpu-vexriscv, or -picorv32.
set -e
here=$(cd "$(dirname "$0")" && pwd)
core=$1
folder=$(cd "$2" && pwd)
shift 2
case $core in
  vexriscv) design=VexRiscv_FullCfu.v unit=cfu.v ;;
  picorv32) design=picorv32.v unit=pcpi.v ;;
  *) echo "the cores are vexriscv and picorv32" >&2; exit 1 ;;
esac
design=$(python3 -c "import pythondata_cpu_$core as core; print(core.data_location)")/$design

# The simulator is built again only if some Verilog has changed.
verilator --cc --exe --build --x-initial 0 --x-assign 0 -Wno-fatal -Wno-lint -Wno-TIMESCALEMOD \
  -MAKEFLAGS "OPT_FAST=-O0 OPT_GLOBAL=-O0" --top-module top --Mdir "$folder/$core" \
  "$here/$core.v" "$design" "$folder/$unit" "$here/bench.cpp" >"$folder/$core.log" 2>&1 ||
  { cat "$folder/$core.log" >&2; exit 1; }

flags="-O2 -march=rv32im -mtune=$core"
[ -f "$folder/$core/runtime.o" ] ||
  imugi cc $flags "-DCORE_$core" -c "$here/runtime.c" -o "$folder/$core/runtime.o"
imugi cc $flags -nostartfiles "$folder/$core/runtime.o" "$@" -o "$folder/$core/program"
"$folder/$core/Vtop" "$folder/$core/program"
