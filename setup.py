"""Builds the extension modules; everything else is declared in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("mmlr_fast/_kernels")
# Set MMLR_FAST_CHECKED=1 for a build with bounds checks and sanitizers.
IS_CHECKED = os.environ.get("MMLR_FAST_CHECKED") == "1"
GENERATED = Path("build/generated-checked" if IS_CHECKED else "build/generated")

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if IS_CHECKED else []
COMPILE_FLAGS = ["-std=c++17", "-fvisibility=hidden", "-pthread", *SANITIZERS]
COMPILE_FLAGS += ["-fno-math-errno", "-fno-wrapv"]  # Python's -fwrapv slows every int index
CHECKS = ["-DMMLR_FAST_CHECKED", "-D_GLIBCXX_ASSERTIONS"]
COMPILE_FLAGS += ["-O1", "-g1", *CHECKS] if IS_CHECKED else ["-O3", "-g0"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": IS_CHECKED,
    "initializedcheck": IS_CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}

# Each variant's vector bytes and flags. The CPU's best is chosen at run time.
VARIANTS: dict[str, tuple[int, list[str]]] = {"plain": (16, [])}
AVX2 = ["-mavx2", "-mfma", "-mprfchw"]
if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    VARIANTS["avx2"] = (32, AVX2)
    VARIANTS["avx512"] = (64, [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl"])


def extension(name: str, source: Path, flags: list[str], depends: list[Path]) -> Extension:
    return Extension(
        name,
        [str(source)],
        language="c++",
        include_dirs=[str(KERNELS)],
        depends=[str(path) for path in depends],
        extra_compile_args=COMPILE_FLAGS + flags,
        extra_link_args=["-pthread", *SANITIZERS],
    )


def translate(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    module = extension(name, source, [], sorted(source.parent.glob("*.hpp")))
    module.include_dirs.append(str(source.parent))
    return cythonize(module, build_dir=str(GENERATED), compiler_directives=DIRECTIVES)[0]


def kernel_builds() -> list[Extension]:
    """Compile the one translated core under a name of its own for each variant and precision."""
    core = Path(translate(KERNELS / "core.pyx").sources[0])
    builds = []
    for variant, (vector_bytes, flags) in VARIANTS.items():
        for kind, real in ("float64", "double"), ("float32", "float"):
            name = f"{variant}_{kind}"
            source = core.with_name(f"{name}.cpp")
            if not source.exists():
                source.write_text(f'#define PyInit_core PyInit_{name}\n#include "{core.name}"\n')
            macros = [f"-DMMLR_REAL={real}", f"-DMMLR_VECTOR_BYTES={vector_bytes}"]
            depends = [core, *sorted(KERNELS.glob("*.hpp"))]
            builds.append(extension(f"mmlr_fast._kernels.{name}", source, flags + macros, depends))
    return builds


setup(
    ext_modules=[
        *kernel_builds(),
        translate(KERNELS / "machine.pyx"),
        translate(KERNELS / "grouping.pyx"),
        translate(Path("mmlr_fast/formats/_libsvm_text.pyx")),
        translate(Path("mmlr_fast/_terms/kernels.pyx")),
    ],
    options={"build_ext": {"parallel": os.cpu_count()}},
)
