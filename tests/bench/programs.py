"""The table of programs, and the Debian sources that the real ones are built from."""

import csv
import platform
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from runs import BUILD, Failure, output_of

HERE = Path(__file__).resolve().parent
WORK = BUILD / "bench"


@dataclass(frozen=True)
class Program:
    group: str
    name: str
    source: Path  # a file, a directory of files, or a directory with a `build` script
    flags: list[str]
    words: list[str]
    work: int | None  # a last argument that scales the work
    cores: float | None  # a whole number confines it to so many cores, and a fraction is a CPU quota
    options: str  # for autojit
    ranks: int = 1

    def arguments(self, scale: float) -> list[str]:
        return self.words + ([str(max(1, round(self.work * scale)))] if self.work else [])

    def files(self) -> list[Path]:
        return sorted(self.source.iterdir()) if self.source.is_dir() else [self.source]

    def has(self, *suffixes: str) -> bool:
        return any(file.suffix in suffixes for file in self.files())


def read_programs() -> list[Program]:
    def words(row: dict[str, str], column: str) -> list[str]:
        return [word.replace("$SRC", str(HERE / row["source"])) for word in row[column].split()]

    with (HERE / "programs.tsv").open() as table:
        listed = [Program(row["group"], row["name"], HERE / row["source"], words(row, "flags"), words(row, "arguments"),
                          int(row["work"]) if row["work"] else None, float(row["cores"]) if row["cores"] else None,
                          row["options"]) for row in csv.DictReader(table, delimiter="\t", restval="")]

    def again(group: str, suffix: str, cores: float | None = None, ranks: int = 1) -> list[Program]:
        return [replace(program, group=f"{group}-{suffix}", name=f"{program.name}@{suffix}", cores=cores, ranks=ranks)
                for program in listed if program.group == group]

    return [*listed, *again("workloads", "1core", cores=1.0), *again("workloads", "mpi", ranks=2),
            *again("real", "1core", cores=1.0), *again("real", "quota", cores=0.5)]


def private_apt() -> list[str]:
    """An apt-get that sees the source packages of this machine's Debian mirrors, and changes nothing outside WORK."""
    home = WORK / "apt"
    apt = ["apt-get", "-qq", f"-oDir::Etc::SourceList={home}/sources.list", "-oDir::Etc::SourceParts=-",
           f"-oDir::State::Lists={home}/lists", f"-oDir::Cache={home}"]
    if not any(home.glob("lists/*Sources*")):
        release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
        mirrors = output_of(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)",
                             "Identifier: Packages", "Component: main"]).splitlines()
        (home / "lists/partial").mkdir(parents=True, exist_ok=True)
        (home / "sources.list").write_text("".join(
            f"deb-src {mirror} main\n" for mirror in sorted(set(mirrors))
            if mirror.split()[1] in (release, f"{release}-security", f"{release}-updates")))
        output_of([*apt, "update"])
    return apt


def debian_source(package: str) -> Path:
    unpacked = WORK / "upstream" / package
    if not unpacked.exists():
        if not shutil.which("apt-get"):
            raise Failure(f"without apt-get, unpack Debian's source of {package} as {unpacked} yourself")
        download = unpacked.with_name(f"{package}.download")
        shutil.rmtree(download, ignore_errors=True)
        download.mkdir(parents=True)
        output_of([*private_apt(), "source", package], cwd=download)
        next(path for path in download.iterdir() if path.is_dir()).rename(unpacked)
        shutil.rmtree(download)
    return unpacked
