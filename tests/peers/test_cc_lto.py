"""`imugi cc -flto` drops what is dead and keeps what is used, with each linker."""

import shlex
import shutil
from pathlib import Path

import pytest

from imugi.cli.main import run_command
from imugi.toolchain.programs import find_zig

FIRMWARE = Path(__file__).parents[2] / "examples" / "firmware"
LINKERS = {"lld": "", "gnu": "--ld-path=/usr/bin/riscv64-linux-gnu-ld", "zig": ""}
MIXED = {
    "main.c": r"""
        int printf(const char *, ...), folded(int), from_plain(void), wrapped(void), in_asm(void);
        extern int started, __start_table[], __stop_table[];
        __attribute__((weak)) int replaced(void) { return 0; }
        __attribute__((weak)) int absent(void);
        static int own(void) { return 1; }
        int main(void) {
          printf("%d %d %d %d %d %d %d %d\n", folded(own()), from_plain(), replaced(), !absent,
                 started, wrapped(), in_asm(), (int)(__stop_table - __start_table));
        }""",
    "used.c": """
        int pulls_constructor(void), __real_wrapped(void), started;
        static int own(void) { return 2; }
        int folded(int x) { return x + own(); }
        int dead(void) { return pulls_constructor(); }
        int for_plain(void) { return 4; }
        int asked_for(void) { return 0; }
        int __wrap_wrapped(void) { return __real_wrapped() + 1; }
        int target = 8, entry __attribute__((section("table"), retain)) = 1;
        int in_asm(void) { int *p; __asm__("lla %0, target" : "=r"(p)); return *p; }""",
    "wrapped.c": "int wrapped(void) { return 6; }",
    "unused.c": "extern int started;\n"
    "__attribute__((constructor)) void never(void) { started = 9; }",
    "plain.c": """
        int for_plain(void);
        int from_plain(void) { return for_plain(); }
        int replaced(void) { return 5; }""",
    "side.c": """
        extern int started;
        int pulls_constructor(void) { return 0; }
        __attribute__((constructor)) static void start(void) { started++; }""",
}


@pytest.fixture
def cc(shell, tmp_path, monkeypatch):
    """Runs in this process, which saves starting one."""
    monkeypatch.chdir(tmp_path)

    def run(flags, files=None, status=0):
        shell("true", files)
        assert run_command(["cc", "-mllvm", "-j1", *flags.split()]) == status

    return run


def symbols(shell, path):
    return {line.split()[-1] for line in shell(f"llvm-nm-22 {path}").splitlines()}


@pytest.mark.parametrize("linker", LINKERS)
def test_archives_plain_objects_and_the_linkers_flags(cc, shell, monkeypatch, linker):
    monkeypatch.setenv("IMUGI_TOOLCHAIN", "zig" if linker == "zig" else "system")
    cc("-O2 -flto -c main.c used.c wrapped.c unused.c", MIXED)
    cc("-O2 -c plain.c side.c")
    shell("riscv64-linux-gnu-ar rcs libused.a used.o unused.o wrapped.o")
    shell("llvm-ar-22 rcs --thin libside.a side.o")
    link = (
        f"-flto=auto -static {LINKERS[linker]} -Wl,--wrap=wrapped -u asked_for main.o plain.o -L."
    )
    cc(f"{link} -Wl,--start-group -lside -lused -Wl,--end-group")
    assert shell("qemu-riscv64 a.out") == "3 4 5 1 1 7 8 1\n"
    found = symbols(shell, "a.out")
    assert "asked_for" in found and not found & {"folded", "dead", "never"}
    archive = " libused.a -Wl," if linker == "zig" else ",libused.a,"
    cc(f"{link} -Wl,--whole-archive{archive}--no-whole-archive side.o")
    assert shell("qemu-riscv64 a.out").split()[4] in ("9", "10")
    assert "folded" not in symbols(shell, "a.out")


def test_zigs_first_link_and_paths_with_spaces(cc, shell, tmp_path, monkeypatch):
    """While its cache is empty, zig reports the link of its own start file before ours."""
    first_time = tmp_path / "zig"
    first_time.write_text(
        '#!/bin/sh\ncase " $* " in *" -v "*) echo "ld.lld -r -o crt1.o part.o" ;; esac\n'
        f'exec {shlex.quote(find_zig())} "$@"\n'
    )
    first_time.chmod(0o755)
    monkeypatch.setattr("imugi.toolchain.platform.find_zig", lambda: str(first_time))
    monkeypatch.setenv("IMUGI_TOOLCHAIN", "zig")
    cc("-O2 -flto -c main.c", {"main.c": "int dead(void) { return 1; } int main(void) {}"})
    (tmp_path / "my  files").mkdir()
    shutil.move("main.o", "my  files/a b.o")
    assert run_command(["cc", "-flto", "-static", "-Wl,--no-gc-sections", "my  files/a b.o"]) == 0
    assert symbols(shell, "a.out") & {"main", "dead"} == {"main"}


def test_a_path_that_clang_escapes(cc, shell):
    cc("-O2 -flto -c main.c", {"main.c": "int dead(void) { return 1; } int main(void) {}"})
    shutil.move("main.o", 'a$b "é".o')
    assert run_command(["cc", "-flto", 'a$b "é".o']) == 0
    assert symbols(shell, "a.out") & {"main", "dead"} == {"main"}


@pytest.mark.parametrize("linker", ["lld", "gnu"])
def test_a_linker_script_keeps_and_places(cc, shell, tmp_path, linker):
    shutil.copytree(FIRMWARE, tmp_path, dirs_exist_ok=True)
    script = (
        (FIRMWARE / "virt.ld")
        .read_text()
        .replace(
            "  .text :",
            "  .first : { KEEP(*(.text.start)) } > flash\n"
            "  .fast : { *placed.o(.text*) *(.text.by_section) } > flash\n  .text :",
        )
    )
    files = {
        "image.ld": script + "PROVIDE(handler = fallback);\nassigned = 0x80000040;",
        "more.c": """
            extern char handler[], assigned[], defined[];
            void fallback(void) {} void dead(void) {} void aliased(void) {} void by_section(void) {}
            __attribute__((section(".rodata.list"))) void *const list[] = {handler, defined};""",
        "placed.c": "void in_file(void) {}",
    }
    flags = "-Os -flto -march=rv32imac -ffreestanding -ffunction-sections"
    cc(f"{flags} -c start.S main.c more.c placed.c", files)
    link = f"{LINKERS[linker]} -nostdlib -static -Wl,--build-id=none,--defsym=defined=aliased"
    cc(f"{flags} {link} -T image.ld start.o main.o more.o placed.o")
    assert shell("imugi run a.out").endswith("tick 3\nPowering off\n")
    table = shell("llvm-objdump-22 -t a.out")
    fast = {line.split()[-1] for line in table.splitlines() if "F .fast" in line}
    assert fast == {"in_file", "by_section"}
    assert {"fallback", "aliased", "list", "dead"} - symbols(shell, "a.out") == {"dead"}


def test_what_is_exported_stays(cc, shell):
    files = {
        "a.c": "int inner(void); int outer(void) { return inner(); } int main() { return 0; }",
        "b.c": '__attribute__((visibility("hidden"))) int inner(void) { return 7; }',
        "caller.c": "int outer(void); int call(void) { return outer(); }",
    }
    cc("-O2 -flto=thin -ffat-lto-objects -fPIC -c a.c b.c", files)
    cc("-fPIC -shared caller.c -o libcaller.so")
    for flags, kept in [
        ("", ""),
        ("-shared", "outer"),
        ("-rdynamic", "outer"),
        ("-L. -lcaller", "outer"),
        ("-r", "inner outer"),
    ]:
        cc(f"-flto a.o b.o {flags}")
        assert symbols(shell, "a.out") & {"inner", "outer"} == set(kept.split()), flags


def test_a_routine_that_is_called_late_is_still_there(cc, shell):
    files = {
        "main.c": """
            int printf(const char *, ...); const char *greeting(void); void leave(int);
            volatile int a = 6, b = 7;
            void _start(void) { printf(greeting()); leave(a * b); }""",
        "own.c": r"""
            int __mulsi3(int a, int b) { return 40; }
            int puts(const char *text) { return 0; }
            const char *greeting(void) { return "hello\n"; }""",
        "rest.s": ".globl printf, leave\nprintf: ret\nleave: li a7, 93\necall",
    }
    # With `puts` dropped, the call of `printf` would become one of `puts`.
    cc("-O2 -flto -w -march=rv32i -nostdlib -static -Wl,--no-relax main.c own.c rest.s", files)
    shell("qemu-riscv32 a.out", status=40)


def test_emulated_thread_locals_and_hooks_keep_their_names(cc, shell):
    files = {
        "a.c": "_Thread_local int n = 5; int get(void); int main() { return get(); }",
        "hooks.c": """
            #define HOOK __attribute__((no_instrument_function)) void
            extern _Thread_local int n;
            HOOK __cyg_profile_func_enter(void *function, void *site) { n += function != 0; }
            HOOK __cyg_profile_func_exit(void *function, void *site) {}""",
        "b.c": "extern _Thread_local int n; int get(void) { return n; }",
    }
    cc("-O2 -femulated-tls -c b.c", files)
    cc("-O2 -flto -static -femulated-tls -finstrument-functions-after-inlining a.c hooks.c b.o")
    shell("qemu-riscv64 a.out", status=6)


def test_assembly_does_not_find_the_static_of_another_file(cc, shell):
    files = {
        "a.c": 'int bump(), x; int main() { asm("lw %0, n" : "=r"(x)); return x + bump(); }',
        "b.c": "static volatile int n = 10; int bump(void) { return n; }",
        "c.s": ".data\n.globl n\nn: .word 3",
        "flags": "--wrap=bump --defsym=__wrap_bump=other",
        "d.c": "int other(void) { return 20; }",
    }
    cc("-O2 -flto -static a.c b.c c.s", files)
    shell("qemu-riscv64 a.out", status=13)
    cc("-O2 -flto -static a.c b.c c.s d.c -Wl,@flags")
    shell("qemu-riscv64 a.out", status=23)


def test_a_plugin_runs_once_and_is_missed_at_the_link(shell):
    plugin = """import imugi
@imugi.module_pass("hello")
def hello(module): print("ran")
imugi.add_to_pipeline("hello", at="start")"""
    files = {"a.c": "int main() {}", "hello.py": plugin}
    flags = "-O1 -flto -load=hello.py"
    assert shell(f"imugi cc {flags} -c a.c", files) == "ran\n"
    said = shell(f"imugi cc {flags} -v a.o")
    assert "joining a.o" in said and "ran\n" not in said
    assert "warning: a.o is not joined" in shell("imugi cc -flto a.o")


def test_units_keep_their_own_flags_and_assembly(cc, shell, capfd):
    files = {
        "main.c": "int a(int), b(int), c(void), d(int);\n"
        "int main(int n) { return a(n) + b(n) + c() + d(n); }",
        "zbb.c": "int a(int x) { return __builtin_popcount(x); }",
        "slow.c": "int b(int x) { int kept = x; return kept; }",
        "top.c": '__attribute__((used)) static int n = 3; asm(".globl c; c: lw a0, n; ret");',
        "small.c": "static volatile int n = 4; int d(int x) { return n; }",
    }
    cc("-w -flto -g -O2 -c main.c top.c", files)
    cc("-flto -O2 -march=rv64gc_zbb -c zbb.c")
    cc("-flto -g -O0 -c slow.c")
    cc("-flto -g -Oz -c small.c")
    cc("-flto -static -v main.o zbb.o slow.o top.o small.o")
    assert "joining main.o slow.o small.o\nimugi: joining zbb.o\n" in capfd.readouterr().err
    shell("qemu-riscv64 -cpu rv64,zbb=true a.out", status=9)
    assert "cpop" in shell("llvm-objdump-22 --disassemble-symbols=a a.out")
    assert "\tsw\t" in shell("llvm-objdump-22 --disassemble-symbols=b a.out")
    units = shell("llvm-dwarfdump-22 --verify a.out && llvm-dwarfdump-22 --debug-info -r 0 a.out")
    assert all(f'("{name}.c")' in units for name in ("main", "slow", "small"))


def test_an_object_that_was_edited_is_linked_as_it_is(cc, shell):
    files = {"a.c": "int new(void); int main() { return new(); }", "b.c": "int old() { return 3; }"}
    cc("-O2 -flto -c a.c b.c", files)
    shell("llvm-objcopy-22 --redefine-sym old=new b.o")
    cc("-flto -static a.o b.o")
    shell("qemu-riscv64 a.out", status=3)


def test_the_first_weak_definition_wins_and_two_strong_ones_are_refused(cc, shell, capfd):
    weak = "__attribute__((weak)) int f(void) {{ return {}; }}".format
    files = {"a.c": "int f(void); int main() { return f(); }", "b.c": weak(1), "c.c": weak(2)}
    cc("-O2 -flto -c a.c c.c", files)
    cc("-c b.c")
    cc("-flto -static a.o b.o c.o")
    shell("qemu-riscv64 a.out", status=1)
    cc("-flto a.o c.o a.c", status=1)
    assert "duplicate symbol: main" in capfd.readouterr().err


def test_the_heaps_state_is_read_again_after_an_allocation(cc, shell):
    files = {
        "a.c": """
            void *malloc(unsigned long), *volatile kept; long used(void);
            int main() { long before = used(); kept = malloc(32); return used() - before; }""",
        "heap.c": """
            static _Alignas(16) char heap[1 << 16]; static long top;
            long used(void) { return top; }
            void *__wrap_malloc(unsigned long n) { return heap + (top += n + 15 & -16) - n; }""",
    }
    cc("-O2 -flto -w -static -Wl,--wrap=malloc a.c heap.c", files)
    shell("qemu-riscv64 a.out", status=32)


def test_gnu_ld_takes_the_same_members_as_without_it(cc, shell):
    files = {
        "a.c": "int shared, later(void); int main() { return shared + later(); }",
        "b.c": "int twice(void); int later(void) { return twice(); }",
        "common.c": "int shared = 10;",
        "first.c": "int twice(void) { return 1; }",
        "second.c": "int twice(void) { return 2; }",
    }
    cc("-O2 -flto -fcommon -c a.c b.c", files)
    cc("-c common.c first.c second.c")
    shell("llvm-ar-22 rcs first.a common.o first.o && llvm-ar-22 rcs second.a second.o")
    for flag in ("", "-flto"):
        cc(f"{flag} -static {LINKERS['gnu']} a.o first.a b.o second.a")
        shell("qemu-riscv64 a.out", status=12)


def test_a_unit_that_must_not_be_relaxed_is_kept_apart(cc, capfd):
    cc("-O2 -flto -c a.c", {"a.c": "int f(void); int main() { return f(); }"})
    cc("-O2 -flto -mno-relax -c b.c", {"b.c": "int f(void) { return 0; }"})
    cc("-flto -v a.o b.o")
    assert "joining a.o\nimugi: joining b.o\n" in capfd.readouterr().err


def test_cxx_through_cmake(shell):
    shared = "template <class T> struct S { static inline int n = next(); virtual ~S() {} };\n"
    files = {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
            project(p CXX)
            set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
            add_library(parts STATIC parts.cpp)
            add_executable(p main.cpp)
            target_link_libraries(p parts)""",
        "parts.cpp": f"int next() {{ static int n; return ++n; }}\n{shared}"
        "void dead() {} void fail() { throw S<int>(); } int read() { return S<int>::n; }",
        "main.cpp": f"int next(), read(); void fail();\n{shared}"
        "int main() { try { fail(); } catch (S<int> &s) { return s.n + read() + next(); } }",
    }
    toolchain = '--toolchain "$(imugi cc -print-cmake-toolchain)" -DCMAKE_CXX_COMPILER_WORKS=1'
    shell(f"cmake -G Ninja {toolchain} -DCMAKE_BUILD_TYPE=Release -B b && ninja -C b", files)
    shell("imugi run b/p", status=4)
    assert "_Z4deadv" not in symbols(shell, "b/p")
