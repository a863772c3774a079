"""What one request, and all of them together, may cost."""

from regionseek.threads import core_count

MAX_HITS = 1000
MAX_EXAMPLES = 16  # of likes, and again of unlikes
MAX_SAMPLE = 200
MAX_FOLDERS = 200  # to search in, and to suggest
MAX_CONDITIONS = 32
MAX_GROUPS = 1000  # of copies
MAX_MEMBERS = 24  # of each group
MAX_TEXT = 4096
MAX_METADATA = 32_768  # characters of JSON

MAX_UPLOAD_BYTES = 64_000_000
MAX_UPLOAD_DECODING_BYTES = 1_000_000_000
UPLOAD_SECONDS = 120
UPLOADS_AT_ONCE = 16

IDLE_SECONDS = 10  # for a request's head, and between two pieces of a body or a response

THREADS = max(2, min(core_count(), 4))  # for searches, and as many again for thumbnails
THUMBNAIL_CACHE_BYTES = 32_000_000
