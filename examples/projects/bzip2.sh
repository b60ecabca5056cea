#!/bin/bash
# Builds bzip2 with its Makefile, and runs its `make test` under QEMU.
source "$(dirname "$0")/common.sh"

unpack bzip2 bzip2
cd bzip2
make "$jobs" CC=imugi-cc AR=riscv64-linux-gnu-ar RANLIB=riscv64-linux-gnu-ranlib bzip2 bzip2recover

# The test starts ./bzip2, so a script stands in for it.
mv bzip2 bzip2.riscv
printf '#!/bin/sh\nexec imugi run bzip2.riscv -- "$@"\n' >bzip2
chmod +x bzip2
make --old-file=bzip2 test
echo "bzip2 passed"
