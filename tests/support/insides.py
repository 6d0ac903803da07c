"""What tests need of a run that its public face does not show."""

from jazz_nb.run import handle_of
from jazz_nb.views.transcript import Transcript


def state_of(run):
    return handle_of(run).state


def folder_of(run):
    return handle_of(run).folder


def transcript_of(run):
    return Transcript.read(folder_of(run))
