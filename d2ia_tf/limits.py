"""The sizes past which input is refused; docs/limits.md gives the reasons."""

MAX_TAGS = 10_000
MAX_DEPTH = 32
MAX_PATHS = 20_000
MAX_PATHS_PER_IMAGE = 200
MAX_K = 32
MAX_CANDIDATES = 64
MAX_SUBSETS = 20
MAX_PIXELS = 300_000_000
MAX_SEED = 2**31 - 1
