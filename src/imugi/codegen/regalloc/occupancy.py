"""What is in a register, or in a stack slot, at each position."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.regalloc.bundles import Bundle, first_above

_LONGEST_PAGE: Final = 128


@final
class _Page:
    def __init__(self, starts: list[int], ends: list[int], owners: list[Bundle | None]) -> None:
        self.starts = starts
        self.ends = ends
        self.owners = owners


@final
class Occupancy:
    """Disjoint stretches, in order. One without an owner is fixed.

    They are kept in short pages, none empty, so that an insertion moves only a few.
    """

    def __init__(self) -> None:
        self.end = -1  # Of the last stretch.
        self._pages: list[_Page] = []
        self._limits: list[int] = []  # The last end of each page but the last.
        # Where the last search ended. Most begin near the one before.
        self._number = 0
        self._index = 0

    def _page_index(self, position: int) -> int:
        """That of the first page with a stretch that ends after the position, or the last."""
        limits = self._limits
        number = self._number
        is_before = number > len(limits) or (number > 0 and position < limits[number - 1])
        if is_before or (number < len(limits) and position >= limits[number]):
            number = self._number = first_above(limits, position)
        return number

    def _stretch_index(self, page: _Page, position: int) -> int:
        """That of the first in the page that ends after the position."""
        ends = page.ends
        index = self._index
        if index < len(ends) and ends[index] <= position:
            index += 1
        is_before = index > len(ends) or (index > 0 and position < ends[index - 1])
        if is_before or (index < len(ends) and position >= ends[index]):
            index = first_above(ends, position)
        self._index = index
        return index

    def add(self, start: int, end: int, owner: Bundle | None) -> None:
        if not self._pages:
            self._pages.append(_Page([], [], []))
        number = len(self._limits) if start >= self.end else self._page_index(start)
        page = self._pages[number]
        if start >= self.end:
            page.starts.append(start)
            page.ends.append(end)
            page.owners.append(owner)
        else:
            index = self._stretch_index(page, start)
            page.starts.insert(index, start)
            page.ends.insert(index, end)
            page.owners.insert(index, owner)
            self._index = index + 1
        self.end = max(self.end, end)
        if len(page.ends) > _LONGEST_PAGE:
            half = _LONGEST_PAGE // 2
            self._pages[number : number + 1] = [
                _Page(page.starts[:half], page.ends[:half], page.owners[:half]),
                _Page(page.starts[half:], page.ends[half:], page.owners[half:]),
            ]
            self._limits.insert(number, page.ends[half - 1])

    def add_fixed(self, start: int, end: int) -> None:
        """For stretches given in order, which may overlap."""
        if start > self.end:
            self.add(start, end, None)
        elif end > self.end:
            self.end = self._pages[-1].ends[-1] = end

    def remove(self, start: int) -> None:
        number = self._page_index(start)
        page = self._pages[number]
        index = self._stretch_index(page, start)
        page.starts.pop(index)
        page.ends.pop(index)
        page.owners.pop(index)
        if not page.ends:
            self._pages.pop(number)
            if self._limits:
                self._limits.pop(min(number, len(self._limits) - 1))
        elif number < len(self._limits):
            self._limits[number] = page.ends[-1]
        self.end = self._pages[-1].ends[-1] if self._pages else -1

    def first_taken(self, start: int, end: int) -> int:
        """The first occupied position of the stretch, or `end`."""
        if start >= self.end:
            return end
        page = self._pages[self._page_index(start)]
        return min(max(page.starts[self._stretch_index(page, start)], start), end)

    def last_taken(self, start: int, end: int) -> int:
        """The position after the last occupied one of the stretch, or `start`."""
        if not self._pages:
            return start
        number = self._page_index(end - 1)
        page = self._pages[number]
        index = first_above(page.starts, end - 1) - 1
        last = page.ends[index] if index >= 0 else self._limits[number - 1] if number else start
        return max(min(last, end), start)

    def has_room_for(self, bundle: Bundle) -> bool:
        for span in bundle.spans:
            if span.start >= self.end:
                break
            if self.first_taken(span.start, span.end) < span.end:
                return False
        return True

    def victims(self, bundle: Bundle, density: float, most: int) -> list[Bundle]:
        """What is in its way; nothing if that is too many, or if any is fixed or so dense."""
        found: list[Bundle] = []
        for span in bundle.spans:
            position = span.start
            while position < min(span.end, self.end):
                page = self._pages[self._page_index(position)]
                index = self._stretch_index(page, position)
                if page.starts[index] >= span.end:
                    break
                owner = page.owners[index]
                if owner is None or owner.density >= density or len(found) > most:
                    return []
                if owner not in found:
                    found.append(owner)
                position = page.ends[index]
        return found
