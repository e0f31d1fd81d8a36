"""Bounds on what a client sends. Each is far above real use."""

SESSION_ID = r"^[A-Za-z0-9_-]{1,64}$"
MAX_MESSAGE_BYTES = 1 << 20
MAX_HYPOTHESIS_WORDS = 10_000
MAX_WORD_CHARACTERS = 1_000
MAX_NAME_CHARACTERS = 128
MAX_TARGETS = 16
# Redis scripts count in doubles.
MAX_SEQ = 2**53
MAX_AUDIO_S = 1e10
MAX_WINDOW_S = 24 * 3600
MAX_PAGE_WORDS = 5_000
