"""Where the page's files are."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
SEARCH_PAGE = STATIC / "index.html"
SIGN_IN_PAGE = STATIC / "token.html"
