"""What the package carries: a module for each device, and an install of the C++ library."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

_DRIVER_FILES = {"cuda": "/dev/nvidiactl", "hip": "/dev/kfd", "cpu": "/"}


def _choose_device() -> str:
    built = [name for name in _DRIVER_FILES if importlib.util.find_spec(f"{__package__}._{name}")]
    if not built:
        raise ImportError(f"anyshmem has no compiled module in {prefix()} for this Python")
    wanted = os.environ.get("ANYSHMEM_DEVICE", "").strip().lower()
    if not wanted:
        return next((name for name in built if os.path.exists(_DRIVER_FILES[name])), built[0])
    if wanted not in built:
        raise ImportError(f"ANYSHMEM_DEVICE is {wanted!r}, but this build has: {', '.join(built)}")
    return wanted


def prefix() -> Path:
    """The folder with bin, include, lib and examples. It serves as CMAKE_PREFIX_PATH."""
    return Path(__file__).absolute().parent


DEVICE = _choose_device()
sys.modules[f"{__package__}._core"] = importlib.import_module(f"{__package__}._{DEVICE}")


def include_dirs() -> list[str]:
    """The include path for code that calls the C++ interface."""
    headers = prefix() / "include"
    # An install has hip/ among its headers; a build tree keeps it apart.
    apart = DEVICE != "hip" and not (headers / "hip").exists()
    return [str(headers), str(headers / "compat")] if apart else [str(headers)]


def compile_flags() -> list[str]:
    """The flags that the device's compiler needs for kernels, as anyshmem-c++ passes them."""
    return {
        "cpu": ["-fstack-clash-protection"],
        "cuda": ["-Xptxas=--maxntid=1024,--minnctapersm=1"],
    }.get(DEVICE, [])


def link_flags() -> list[str]:
    """The flags that link such code to the library that this process uses."""
    folder = prefix() / "lib"
    return [f"-L{folder}", f"-lanyshmem_{DEVICE}", f"-Wl,-rpath,{folder}"]


def run_command() -> None:
    """Becomes the command whose name this script has."""
    command = prefix() / "bin" / Path(sys.argv[0]).name
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command, [str(command), *sys.argv[1:]])
