"""One line for `confer doctor`. It imports the whole worker, so a broken install shows here."""

from importlib import import_module
from importlib.metadata import version

from .loading import pick_device, pick_dtype

import_module(".worker", __package__)
device = pick_device("auto")
libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "peft"))
print(f"{libraries}; runs on {device} in {str(pick_dtype('auto', device)).removeprefix('torch.')}")
