"""Recordings in files, folders and zips, read as a stream."""

from smartbed_ingest.recordings.finding import find_recordings
from smartbed_ingest.recordings.recording import Chunk, Recording, open_recording, recording_of
from smartbed_ingest.recordings.stored import ReadOptions

__all__ = ["Chunk", "ReadOptions", "Recording", "find_recordings", "open_recording", "recording_of"]
