"""How fast a channel sends broadcasts, and when it stops trying."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

from services.channels import Outcome, Outgoing, Rules, SendFailure
from services.outbox.broadcasting.content import sms_parts

SHARE_OF_THE_RATE = 0.8  # under the provider's rate, so that no queue grows there for a reply to join
BATCH_SECONDS = 0.1  # of the channel's rate, which is all that a reply can wait for
IDLE_SECONDS = 1
LONGEST_BACK_OFF_SECONDS = 60
MOST_FAILURES_IN_A_ROW = 30


class Pace:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._ready_at = 0.0
        self._back_off = 0.0
        self._failures = Counter[int]()  # in a row, by broadcast

    @property
    def seconds_to_wait(self) -> float:
        return self._ready_at - time.monotonic()

    @property
    def batch_size(self) -> int:
        """One at a time where the provider has a slow queue of its own, or is turning texts away."""
        if self._rules.seconds_in_queue or self._back_off:
            return 1
        return max(1, int(self._rules.per_second * BATCH_SECONDS))

    def note_idle(self) -> None:
        self._wait(IDLE_SECONDS)

    def note_started(self, texts: Sequence[Outgoing], at: float) -> None:
        """Providers count their rate in SMS parts."""
        units = sum(sms_parts(text.text) for text in texts) if self._rules.billed_by_sms_part else len(texts)
        self._ready_at = max(self._ready_at, at + units / (self._rules.per_second * SHARE_OF_THE_RATE))

    def reason_to_halt(self, broadcast_id: int, results: Iterable[str | SendFailure]) -> str | None:
        """A wrong template or a provider's outage would otherwise use up every person's one try."""
        reason, turned_away = None, False
        for result in results:
            if not isinstance(result, SendFailure):
                self._failures[broadcast_id] = 0
            elif result.outcome == Outcome.PAUSE:
                reason = result.reason
            elif result.outcome == Outcome.RETRY:
                turned_away = True
            elif result.outcome != Outcome.OPTED_OUT:
                self._failures[broadcast_id] += 1
                if self._failures[broadcast_id] >= MOST_FAILURES_IN_A_ROW:
                    del self._failures[broadcast_id]
                    reason = f"{MOST_FAILURES_IN_A_ROW} texts in a row failed. The last: {result.reason}"
        self._back_off = min(2 * self._back_off or 1, LONGEST_BACK_OFF_SECONDS) if turned_away else 0
        self._wait(self._back_off)
        return reason

    def _wait(self, seconds: float) -> None:
        self._ready_at = max(self._ready_at, time.monotonic() + seconds)
