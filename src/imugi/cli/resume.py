"""Opens a file of machine IR for `llc -start-after`."""

from imugi.cli.flags import Arguments
from imugi.codegen.pipeline import stages_for
from imugi.driver.files import STANDARD_STREAM, read_bytes
from imugi.mir.text.file import MirFile
from imugi.support.errors import InputError


def read_machine_ir(path: str, parsed: Arguments, storable: list[str]) -> MirFile:
    """Also puts the flags that the file has stored before those that were given."""
    file = MirFile(read_bytes(path), "<stdin>" if path == STANDARD_STREAM else path)
    for name, _ in file.flags:
        if name not in storable:
            raise file.flags_line.error(f"-{name} is no flag that machine IR may store", 1000)
    parsed.given[:0] = [each for each in file.flags if each not in parsed.given]
    forms = {each.name: each.form for each in stages_for(None)}
    names = list(forms)
    if file.stage not in forms:
        hint = "if it is a plug-in's pass, load the plug-in"
        raise file.stage_line.error(f"there is no stage '{file.stage}': {hint}", 1)
    start = parsed.choice("start-after", names, file.stage)
    if forms[start] != forms[file.stage]:
        cause = f"this code is from after '{file.stage}', so it cannot start after '{start}'"
        raise file.stage_line.error(cause, 1)
    if names.index(parsed.choice("stop-after", names, start)) < names.index(start):
        raise InputError(f"-stop-after names a stage before '{start}', where the code starts")
    return file
