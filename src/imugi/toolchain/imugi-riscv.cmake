# A CMake toolchain file: cmake --toolchain "$(imugi cc -print-cmake-toolchain)" -B build
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR riscv)

# The commands of the environment that holds this file come before those on the PATH.
find_program(IMUGI imugi HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" REQUIRED)
set(CMAKE_C_COMPILER "${IMUGI}-cc")
set(CMAKE_CXX_COMPILER "${IMUGI}-c++")
set(CMAKE_ASM_COMPILER "${IMUGI}-cc")
set(CMAKE_CROSSCOMPILING_EMULATOR "${IMUGI}" run)

# The build tool keeps the cores busy, so each compiler keeps to one process.
set(CMAKE_C_FLAGS_INIT "-mllvm -j1")
set(CMAKE_CXX_FLAGS_INIT "-mllvm -j1")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
