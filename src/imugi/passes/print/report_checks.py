"""Tells `-pass-remarks-missed` of each check that is still there. The levels end with it."""

from imugi.analysis.remarks import CHECK_LISTENERS
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("report-checks", "Says why each check stays, to -pass-remarks-missed")
def report_checks(function: Function) -> None:
    if CHECK_LISTENERS.current:
        from imugi.analysis.constraints.reports import staying_checks

        for branch, message in staying_checks(function):
            for listener in CHECK_LISTENERS.current:
                listener("constraint-elimination", branch, message)
