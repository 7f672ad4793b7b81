"""Stands for the extension module of the chosen device."""

import importlib
import sys

from ._installation import DEVICE

sys.modules[__name__] = importlib.import_module(f"{__package__}._{DEVICE}")
