"""Which of the toolkit's files a run opens. It watches their copies with inotify, from outside the sandbox."""

import asyncio
import sys
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

_CLOSE, _OPEN, _OVERFLOW = 0x18, 0x20, 0x4000


class Opens:
    def __init__(self, copies: Mapping[Path, str], kinds: Mapping[str, str]) -> None:
        """`copies` gives each copy's path in the toolkit. `kinds` has each component's kind, by such a path."""
        self._copies, self._kinds = copies, kinds
        self._inotify: Any = None
        self._folders: dict[int, Path] = {}
        self._counts: Counter[Path] = Counter()
        self._has_begun = False
        self.gap = "this system has no inotify"
        """Why the list isn't whole. It is empty if it is."""

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(sorted({self._copies[path] for path in +self._counts}))

    @asynccontextmanager
    async def watching(self, shares_kernel: bool = True) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        if shares_kernel:
            self._start()
        else:
            self.gap = "the run was in a virtual machine, where the host can't see a file being opened"
        if self._inotify:
            loop.add_reader(self._inotify, self._drain)
        try:
            yield
        finally:
            if self._inotify:
                self.set_descriptions_aside()
                self._drain()
                loop.remove_reader(self._inotify)
                loop.run_in_executor(None, self._inotify.close)  # the kernel takes tens of milliseconds over this

    def set_descriptions_aside(self) -> None:
        """Call this when the model is first asked. By then the runtime has opened each skill as often as the next, so
        one that was opened more often was read by a hook or a shell line too."""
        if self._inotify and not self._has_begun:
            self._has_begun = True
            self._drain()
            for kind in set(self._kinds.values()):
                read = [path for path in self._counts if self._kinds.get(self._copies[path]) == kind]
                self._counts.subtract(dict.fromkeys(read, min((self._counts[path] for path in read), default=0)))

    def _start(self) -> None:
        if sys.platform != "linux":
            return
        from inotify_simple import INotify  # type: ignore[import-untyped]

        try:
            self._inotify = INotify(nonblocking=True)
            for folder in {path.parent for path in self._copies}:
                with suppress(FileNotFoundError, NotADirectoryError):  # a step of the fixture removed it
                    # Closes are asked for only because they keep the kernel from merging two opens into one.
                    self._folders[self._inotify.add_watch(folder, _OPEN | _CLOSE)] = folder
            self.gap = ""
        except OSError as error:
            self.gap = f"inotify has reached a limit of this system ({error.strerror})"

    def _drain(self) -> None:
        for event in self._inotify.read(timeout=0):
            if event.mask & _OVERFLOW:
                self.gap = "files were opened faster than inotify's queue could hold"
            elif event.mask & _OPEN and (path := self._folders[event.wd] / event.name) in self._copies:
                self._counts[path] += 1
