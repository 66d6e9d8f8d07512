"""uvicorn's HTTP parser has no limit on a request's address and headers. This gives it one."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from policycore import limits


class LimitedHeaders(HttpToolsProtocol):
    _unfinished = 0  # bytes received since the head of the last request was complete

    def data_received(self, data: bytes | memoryview) -> None:
        before = self.cycle
        super().data_received(data)
        is_in_a_body = before is not None and before.more_body and not before.response_complete
        if self.cycle is not before or is_in_a_body:
            self._unfinished = 0
            return
        self._unfinished += len(data)
        if self._unfinished > limits.REQUEST_BYTES:
            self.send_400_response(f"a request may hold {limits.REQUEST_BYTES:,} bytes")
