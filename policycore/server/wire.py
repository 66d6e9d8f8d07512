"""uvicorn's HTTP protocol, with a limit on a request's address and headers."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from policycore import limits


class Protocol(HttpToolsProtocol):
    _unfinished = 0  # bytes received of a request whose headers have not ended

    def data_received(self, data: bytes | memoryview) -> None:
        """uvicorn itself would go on reading one header until the memory is full."""
        super().data_received(data)
        is_in_a_head = self.cycle is None or self.cycle.scope is not self.scope
        self._unfinished = self._unfinished + len(data) if is_in_a_head else 0
        if self._unfinished > limits.REQUEST_BYTES:
            self.send_400_response(f"a request may hold {limits.REQUEST_BYTES:,} bytes")
