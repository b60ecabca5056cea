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
# Link-time optimisation comes last, and has the cores to itself.
cmake_host_system_information(RESULT IMUGI_CORES QUERY NUMBER_OF_LOGICAL_CORES)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-flto-jobs=${IMUGI_CORES}")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-flto-jobs=${IMUGI_CORES}")
# An object of -flto is an ordinary one, so the ordinary tools can put it in an archive.
find_program(IMUGI_AR NAMES ar llvm-ar)
find_program(IMUGI_RANLIB NAMES ranlib llvm-ranlib)
foreach(language C CXX ASM)
  set(CMAKE_${language}_COMPILER_AR "${IMUGI_AR}" CACHE FILEPATH "")
  set(CMAKE_${language}_COMPILER_RANLIB "${IMUGI_RANLIB}" CACHE FILEPATH "")
endforeach()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
