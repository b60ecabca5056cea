"""`-time-passes`."""

import sys
import time
from typing import final

from imugi.driver.manager import Observer
from imugi.driver.pipeline import PassRun
from imugi.ir.function import Function
from imugi.ir.module import Module


@final
class Timer(Observer):
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.runs: dict[str, int] = {}
        self.start = time.process_time()

    def before(self, step: PassRun, unit: Function | Module) -> None:
        self.begin()

    def after(self, step: PassRun, unit: Function | Module) -> None:
        self.end(step.name)

    def begin(self) -> None:
        self.start = time.process_time()

    def end(self, name: str) -> None:
        self.seconds[name] = self.seconds.get(name, 0.0) + time.process_time() - self.start
        self.runs[name] = self.runs.get(name, 0) + 1

    def report(self) -> None:
        total = sum(self.seconds.values())
        lines = [" Seconds   Share    Runs  Pass"]
        for name in sorted(self.seconds, key=self.seconds.__getitem__, reverse=True):
            seconds = self.seconds[name]
            share = seconds / (total or 1.0)
            lines.append(f"{seconds:8.4f}  {share:6.1%}  {self.runs[name]:6}  {name}")
        lines.append(f"{total:8.4f}  100.0%          Total processor time")
        print("\n".join(lines), file=sys.stderr)
