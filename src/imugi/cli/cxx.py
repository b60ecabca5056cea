"""`imugi c++`: `imugi cc`, for C++."""

from imugi.cli import cc


def main(arguments: list[str]) -> int:
    return cc.main(arguments, is_cxx=True)
