"""Which paths of a folder may have changed, as inotify tells it."""

import errno
import sys
import threading
import weakref
from collections import defaultdict
from typing import Any

# Modify, attrib, close_write, moved_from, moved_to, create, delete, delete_self and move_self.
_CHANGES = 0xFCE
_GONE, _OVERFLOW, _IGNORED, _DONT_FOLLOW = 0xC00, 0x4000, 0x8000, 0x2000000
# The path is gone or shut, and the watch on its folder tells when that changes.
_HARMLESS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES)


class Notices:
    """At any limit of the system it stops for good, and from then on says that anything may have changed."""

    def __init__(self) -> None:
        self._inotify: Any = None
        self._paths: dict[int, set[str]] = defaultdict(set)
        """A watch follows its inode, so it has each name under which that was seen."""

    @property
    def is_on(self) -> bool:
        return self._inotify is not None

    def start(self) -> None:
        if sys.platform != "linux":
            return
        from inotify_simple import INotify  # type: ignore[import-untyped]

        try:
            self._inotify = INotify(nonblocking=True)
        except OSError:
            return
        self._close = weakref.finalize(self, self._inotify.close)

    def stop(self) -> None:
        if self._inotify:
            self._inotify = None
            threading.Thread(target=self._close).start()  # the kernel takes tens of milliseconds over this

    def watch(self, root: str, path: str) -> None:
        """Call it before looking at the path, so that no change falls between the two."""
        if self._inotify:
            try:
                self._paths[self._inotify.add_watch(f"{root}/{path}", _CHANGES | _DONT_FOLLOW)].add(path)
            except OSError as error:
                if not path or error.errno not in _HARMLESS:
                    self.stop()

    def take(self) -> set[str] | None:
        """The paths since the last call, or None if it can't say. All within such a path may have changed too."""
        if not self._inotify:
            return None
        paths = set()
        for event in self._inotify.read(timeout=0):
            if event.mask & _OVERFLOW:
                paths.add("")
            elif not event.name and "" in self._paths.get(event.wd, ()) and event.mask & _GONE:
                self.stop()  # another folder may take its place
                return None
            paths.update(f"{path}/{event.name}".strip("/") for path in self._paths.get(event.wd, ()))
            if event.mask & _IGNORED:
                self._paths.pop(event.wd, None)
        return None if "" in paths else paths
