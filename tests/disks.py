"""A small disk of a test's own, so that no real one is ever filled."""

import subprocess
from contextlib import contextmanager, suppress

MB = 1 << 20


class NoSmallDiskError(Exception):
    """Mounting one takes Linux, and root."""


class Disk:
    def __init__(self, folder, size_mb):
        self.folder, self._size_mb = folder, size_mb
        self._filler = folder / "another program's file"

    def fill(self, megabytes=None):
        """By so much, or to the last byte."""
        assert self.folder.is_mount()
        with suppress(OSError), self._filler.open("ab", buffering=0) as file:
            for _ in range(self._size_mb if megabytes is None else megabytes):
                file.write(bytes(MB))

    def free(self):
        self._filler.unlink()


@contextmanager
def small_disk(folder, size_mb):
    folder.mkdir(parents=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={size_mb}m", "tmpfs", folder]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", error)
        raise NoSmallDiskError(f"no small disk can be mounted: {cause}".strip()) from None
    try:
        yield Disk(folder, size_mb)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
