"""Respond with the cause when Waitress cannot spool a request body to disk.

Waitress alone closes the connection, which a browser reports as a network failure.
"""

import logging
from contextlib import suppress

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from serrata.clinic.server_errors import format_storage_error

logger = logging.getLogger(__name__)


class _InsufficientStorage(Error):  # type: ignore[misc]
    code, reason = 507, "Insufficient Storage"


class _SpoolBuffer(OverflowableBuffer):  # type: ignore[misc]
    """A buffer that discards data after a write error: a browser sends all before it reads."""

    write_error: OSError | None = None

    def append(self, data: bytes) -> None:
        if self.write_error is None:
            try:
                super().append(data)
            except OSError as error:
                logger.error("An upload could not be spooled: %s", error)
                self.write_error = error
                with suppress(OSError):  # Closing flushes, which fails again.
                    self.close()


class _SpoolingParser(HTTPRequestParser):  # type: ignore[misc]
    _buffer: _SpoolBuffer | None = None

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self._buffer = self.body_rcv.buf = _SpoolBuffer(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        byte_count = super().received(data)
        if self.completed and self._buffer is not None and self._buffer.write_error:
            self.error = _InsufficientStorage(format_storage_error(self._buffer.write_error))
        return byte_count


class SpoolingChannel(HTTPChannel):  # type: ignore[misc]
    parser_class = _SpoolingParser
