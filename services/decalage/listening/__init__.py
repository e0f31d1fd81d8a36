"""Turns sound into hypotheses with a local Whisper model. It needs the `listen` extra."""
