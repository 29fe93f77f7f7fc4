"""A limit on what a model file unpacks to, so that a small file cannot fill the memory."""

import io
import zipfile

from hpnet.errors import require

MOST_RATIO = 100
SPARE_BYTES = 64_000_000
_ZIP = b"PK\x03\x04", b"PK\x05\x06"  # NumPy opens whatever starts so as an archive.


class Allowance:
    """The bytes that a file may still unpack to. Every archive inside it draws on the same ones.

    Args:
        size: The file's size in bytes.
        source: Its name, for messages.
    """

    def __init__(self, size: int, source: str) -> None:
        self.limit = self.left = MOST_RATIO * size + SPARE_BYTES
        self.source = source

    def read(self, archive: zipfile.ZipFile, name: str) -> bytes:
        """A member's content. Its size is counted before anything is inflated."""
        member = archive.getinfo(name)
        self.left -= member.file_size
        require(
            self.left >= 0,
            f"{self.source} unpacks to more than {self.limit / 1e6:,.0f} MB, the limit for a file "
            f"of its size. hpnet writes no such file, so do not trust this one.",
        )
        # zipfile inflates bzip2 and LZMA whole, however few bytes are asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile(f"{name} has a compression method that hpnet does not use")
        with archive.open(member) as file:
            return file.read(member.file_size)  # The stated size may be false.

    def inflated(self, content: bytes) -> bytes:
        """A zip archive with nothing left compressed, for a library that would set no limit."""
        plain = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(plain, "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                member = self.read(archive, name)
                # skops keeps each sparse matrix as an archive inside its own.
                copy.writestr(name, self.inflated(member) if member[:4] in _ZIP else member)
        return plain.getvalue()


def is_within_ratio(content: bytes) -> bool:
    """Whether a model file could hold this zip archive, with room to spare."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return sum(each.file_size for each in archive.infolist()) < len(content) * MOST_RATIO / 2
