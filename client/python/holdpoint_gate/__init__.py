"""Records the trials of an attack suite for Holdpoint. The `holdpoint` program judges them."""

from .recorder import Recorder
from .trial import Trial

__all__ = ["Recorder", "Trial"]
