"""Handing requests to the receiver's code without HTTP, for the demo and the tests."""

from services.providers.webhooks import Headers, ReceiptVerdict, Reply
from services.receiver.inbox import Beat, Inbox


class DirectInbox(Inbox):
    def receive(self, account: str, headers: Headers, content: bytes) -> Reply:
        """Verify one request, and commit it by itself."""
        provider = self._desk.account(account)
        entry = self.judge(provider, {k.lower(): v for k, v in headers.items()}, content)
        verdicts = self.commit([entry] if entry else [], self.limiter.take_counts())
        return provider.require_webhooks().reply(verdicts[0] if entry else ReceiptVerdict.REFUSED)

    def beat(self) -> None:
        self.commit([Beat()], self.limiter.take_counts())
