"""uvicorn's HTTP protocol, with a limit on a request's address and headers."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from policycore import limits


class Protocol(HttpToolsProtocol):
    _unfinished = 0  # bytes received since the head of the last request was complete

    def data_received(self, data: bytes | memoryview) -> None:
        """uvicorn itself would go on reading one header until the memory is full."""
        before = self.cycle
        super().data_received(data)
        is_in_a_body = before and before.more_body and not before.response_complete
        if self.cycle is not before or is_in_a_body:
            self._unfinished = 0
            return
        self._unfinished += len(data)
        if self._unfinished > limits.REQUEST_BYTES:
            self.send_400_response(f"a request may hold {limits.REQUEST_BYTES:,} bytes")
