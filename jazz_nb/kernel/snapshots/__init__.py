"""Saving the variables that the agent's code makes, bringing them back, and knowing what a run read."""

from jazz_nb.kernel.snapshots.fingerprints import fingerprint
from jazz_nb.kernel.snapshots.recorder import Recorder, WatchedStep
from jazz_nb.kernel.snapshots.restoring import Restored

__all__ = ["Recorder", "Restored", "WatchedStep", "fingerprint"]
