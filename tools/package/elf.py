"""What an ELF file needs and defines."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

# The hash and the name in an Elf64_Vernaux entry. Its index, which symbols refer to, lies between.
VERSION_FIELDS = (slice(0, 4), slice(8, 12))


@dataclass(frozen=True)
class NeededVersion:
    name: str
    library: str
    # Of its entry in the file.
    offset: int
    symbols: frozenset[str]


def needed_libraries(path: Path) -> list[str]:
    with path.open("rb") as file:
        dynamic = ELFFile(file).get_section_by_name(".dynamic")
        return [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]


def needed_versions(path: Path) -> Iterator[NeededVersion]:
    with path.open("rb") as file:
        elf = ELFFile(file)
        section = elf.get_section_by_name(".gnu.version_r")
        if section is None:
            return
        users: dict[int, set[str]] = {}
        for symbol in elf.get_section_by_name(".gnu.version").iter_symbols():
            users.setdefault(symbol["ndx"], set()).add(symbol.name)
        library_offset = section["sh_offset"]
        for library, versions in section.iter_versions():
            offset = library_offset + library["vn_aux"]
            for version in versions:
                symbols = frozenset(users.get(version["vna_other"], ()))
                yield NeededVersion(version.name, library.name, offset, symbols)
                offset += version["vna_next"]
            library_offset += library["vn_next"]


def replace_version(path: Path, old: NeededVersion, new: NeededVersion) -> None:
    """Makes the file ask for another of the versions that it needs, which patchelf cannot."""
    content = bytearray(path.read_bytes())
    view = memoryview(content)
    for field in VERSION_FIELDS:
        view[old.offset :][field] = view[new.offset :][field]
    path.write_bytes(content)
