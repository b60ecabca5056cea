#!/bin/bash
# Builds SQLite with its configure script, for RISC-V and for this machine. Its speedtest1 hashes
# every row that its workloads produce, and the two hashes must agree. It needs tclsh.
source "$(dirname "$0")/common.sh"

unpack sqlite3 sqlite
build() {
  local folder=$1 compiler=$2 level=$3 && shift 3
  rm -rf "$folder" && mkdir "$folder" && cd "$folder"
  ../sqlite/configure --quiet --disable-shared --disable-tcl --disable-readline --enable-rtree \
    CC="$compiler" CFLAGS="$level" "$@"
  make "$jobs" libsqlite3.la
  "$compiler" "$level" -DSQLITE_ENABLE_RTREE -I. ../sqlite/test/speedtest1.c .libs/libsqlite3.a \
    -lm -o speedtest1
  cd ..
}
build sqlite-riscv imugi-cc -O2 --host=riscv64-linux-gnu
build sqlite-native cc -O0

for workload in main cte orm fp rtree; do
  flags=(--verify --nosync --size 10 --testset "$workload" speedtest.db)
  sqlite-native/speedtest1 "${flags[@]}" | grep Hash >expected
  imugi run sqlite-riscv/speedtest1 -- "${flags[@]}" | grep Hash | tee found
  cmp expected found
done
echo "SQLite passed"
