"""Reading files as people save them, and writing files so that a crash leaves no half of one.

halu tells a file's format by its content, and never by its name. In data sets, logs, sheets, case files and
imported results, all of the following give the same result as a clean file:

- A file may have any line ends, be packed with gzip, and have its accents as separate characters.
- JSON may be JSON Lines, one array, or pretty-printed objects in a row. Blank lines, `//` and `#` lines and a code
  fence may stand between the values.
- A sheet's cells may be separated by `,`, `;`, a tab or `|`. It may have a title or `sep=;` above the header, blank
  rows and columns, and a row of units or totals.
- Names and labels may be in any letter case, and `Valid From`, `valid-from` and `validFrom` all mean `valid_from`.
- A number may be written as `0.8`, `"0.8"`, `0,8` or `80%`.
"""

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
