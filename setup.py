"""Builds the extension modules; everything else is declared in pyproject.toml."""

import os
import sys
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
OLDEST_MACOS = "10.15"  # the first whose libc++ has std::to_chars for integers

# Each variant's vector bytes and flags. The CPU's best is chosen at run time.
AVX2 = ["-mavx2", "-mfma", "-mprfchw"]
PORTABLE_VARIANTS: dict[str, tuple[int, list[str]]] = {"plain": (16, [])}
X86_VARIANTS = {
    "avx2": (32, AVX2),
    "avx512": (64, [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl"]),
}


def is_for_x86_alone() -> bool:
    """On macOS, ARCHFLAGS overrides Python's own architecture, and may name several."""
    if sys.platform == "darwin" and (flags := os.environ.get("ARCHFLAGS", "").split()):
        return set(flags) == {"-arch", "x86_64"}
    return sysconfig.get_platform().endswith(("x86_64", "amd64"))


def raise_macos_target() -> None:
    """The compiler and the wheel's tag both follow this variable, or else Python's own."""
    name = "MACOSX_DEPLOYMENT_TARGET"
    asked = str(os.environ.get(name) or sysconfig.get_config_var(name) or OLDEST_MACOS)
    os.environ[name] = max(asked, OLDEST_MACOS, key=lambda text: [*map(int, text.split("."))])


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
    variants = PORTABLE_VARIANTS | (X86_VARIANTS if is_for_x86_alone() else {})
    builds = []
    for variant, (vector_bytes, flags) in variants.items():
        for kind, real in ("float64", "double"), ("float32", "float"):
            name = f"{variant}_{kind}"
            source = core.with_name(f"{name}.cpp")
            if not source.exists():
                source.write_text(f'#define PyInit_core PyInit_{name}\n#include "{core.name}"\n')
            macros = [f"-DMMLR_REAL={real}", f"-DMMLR_VECTOR_BYTES={vector_bytes}"]
            depends = [core, *sorted(KERNELS.glob("*.hpp"))]
            builds.append(extension(f"mmlr_fast._kernels.{name}", source, flags + macros, depends))
    return builds


if sys.platform == "darwin":
    raise_macos_target()

setup(
    ext_modules=[
        *kernel_builds(),
        *(translate(source) for source in sorted(KERNELS.glob("*.pyx")) if source.stem != "core"),
        *map(translate, sorted(Path("mmlr_fast/_solvers").rglob("*.pyx"))),
        translate(Path("mmlr_fast/formats/_libsvm_text.pyx")),
        translate(Path("mmlr_fast/_terms/kernels.pyx")),
    ],
    options={"build_ext": {"parallel": os.cpu_count()}},
)
