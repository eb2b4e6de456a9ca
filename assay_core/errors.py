"""Errors that a user can act on. Each message names the cause and, where there is one, the fix.

Services raise these; `assay_core.http` turns them into responses and the command lines into exit codes.
"""


class AssayError(Exception):
    status_code = 500


class BadRequest(AssayError):
    status_code = 400


class NotSignedIn(AssayError):
    status_code = 401


class Forbidden(AssayError):
    status_code = 403


class NotFound(AssayError):
    status_code = 404


class Conflict(AssayError):
    status_code = 409


class TooLarge(AssayError):
    status_code = 413


class InvalidInput(AssayError):
    status_code = 422


class UpstreamRefused(AssayError):
    """A server that we depend on answered, and said no."""

    status_code = 502


class Unavailable(AssayError):
    """Something that we depend on cannot be reached or started; trying later may work."""

    status_code = 503


class TooMany(AssayError):
    status_code = 429
