"""Reading files as people save them, and writing files so that a crash leaves no half of one."""

from halu.files.decoding import reading_as
from halu.files.json_values import Located, read_json_values, well_formed
from halu.files.opening import open_text
from halu.files.storing import cache_folder, replacing, sha256_of, short_hash

__all__ = [
    "Located",
    "cache_folder",
    "open_text",
    "read_json_values",
    "reading_as",
    "replacing",
    "sha256_of",
    "short_hash",
    "well_formed",
]
