"""Judges the runs in the transcripts that Claude Code keeps."""
