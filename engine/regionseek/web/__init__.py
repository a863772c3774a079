"""The web page and its JSON API: a thin layer over `Index`."""

from regionseek.errors import MissingExtra

try:
    from regionseek.web.server import serve
except ModuleNotFoundError as error:
    raise MissingExtra("web", "The web page") from error

__all__ = ["serve"]
