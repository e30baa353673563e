"""Builds the GPU's test programs, and packs them with autojit for a machine that has only a driver and Python."""

import os
import re
import shutil
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs import AUTOJIT, BUILD, LIBRARY, ROOT, Failure, llvm_bin, output_of, packed_flags

HERE = Path(__file__).resolve().parent
PACK = BUILD / "gpu"
SYSTEM_LIBRARIES = ("libc.", "libm.", "libgcc_s.", "ld-linux")


def toolkit() -> Path:
    ptxas = shutil.which("ptxas")
    return Path(os.environ.get("CUDA_PATH") or (Path(ptxas).resolve().parent.parent if ptxas else "/usr/local/cuda"))


def builds(cuda: Path) -> dict[str, list[str]]:
    static = [f"-L{cuda}/lib64", "-lcudart_static"]
    cases, speed = str(HERE / "programs/cases.cu"), str(HERE / "programs/speed.cu")
    return {
        "cases": [*packed_flags(), cases, *static],
        "cases-thin": ["-O2", cases, *static],
        "cases-other": [*packed_flags(), "-O3", "-g", "-fno-pie", "-no-pie", "-ffp-contract=on",
                        "-fgpu-default-stream=per-thread", cases, f"-L{cuda}/lib64", "-lcudart"],
        "speed": [*packed_flags(), speed, *static],
        "speed-hand": ["-O2", "-DHAND", speed, *static],
    }


def main() -> None:
    cuda = toolkit()
    if not (cuda / "bin/ptxas").exists():
        raise Failure(f"there is no CUDA toolkit in {cuda}; name one in CUDA_PATH")
    shutil.rmtree(PACK, ignore_errors=True)
    (PACK / "build/lib").mkdir(parents=True)
    compiler = [str(llvm_bin() / "clang++"), "-Wno-unknown-cuda-version", f"--cuda-path={cuda}",
                f"--cuda-gpu-arch={os.environ.get('GPU_ARCH', 'sm_90')}"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda build: output_of([*compiler, *build[1], "-o", PACK / build[0]]), builds(cuda).items()))
    for binary in AUTOJIT, LIBRARY:
        output_of([llvm_bin() / "llvm-strip", binary, "-o", PACK / "build" / binary.name])
    needed = [Path(path) for path in re.findall(r"=> (/\S+)", output_of(["ldd", AUTOJIT]))]
    for library in *needed, *(cuda / "lib64").glob("libcudart.so.??"):
        if not library.name.startswith(SYSTEM_LIBRARIES):
            shutil.copy(library, PACK / "build/lib")
    for name in "tests/runs.py", "tests/same.py", "tests/gpu/on_gpu.py", "common/protocol/reason_table.h":
        (PACK / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, PACK / name)
    with tarfile.open(BUILD / "gpu.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(PACK, "gpu")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
