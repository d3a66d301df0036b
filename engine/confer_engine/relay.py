"""Gives every rank the calls that reach the first, and that rank the answers of all."""

import os
import sys
from contextlib import suppress

from .errors import REFUSALS
from .ranks import ranks
from .rpc import Call, Channel, Json


def abandon(reason: str) -> None:
    """The other ranks may be waiting for this one's tensors, and only its end frees them."""
    print(f"Rank {ranks.rank} stopped on {reason.splitlines()[0]}", file=sys.stderr, flush=True)
    os._exit(1)


class Relay:
    def __init__(self, channel: Channel | None) -> None:
        """Only the first rank has a channel."""
        self._channel = channel
        # The calls that are not answered yet: as the parent made them, and as this rank works on them.
        self._made: dict[int, Call] = {}
        self._open: dict[int, Call] = {}
        self._answers: dict[int, Json] = {}

    def next_call(self, timeout: float | None) -> Call | None:
        self._pass_on_answers()
        ended, order = ranks.gather(self._listen(self._channel, timeout) if self._channel else ([], None))[0]
        for call_id in ended:
            self._open.pop(call_id).done = True
        if not order:
            return None
        if order[1] == "close":
            # Nobody leaves until all have heard, or a rank would take the first one's end for a failure.
            with suppress(RuntimeError):
                ranks.gather(None)
            os._exit(0)
        call = self._open[order[0]] = Call(self, *order)
        return call

    def status(self, line: str) -> None:
        if self._channel:
            self._channel.status(line)

    def answer(self, call_id: int, outcome: Json) -> None:
        if "error" in outcome and outcome["error"]["code"] not in REFUSALS:
            abandon(outcome["error"]["message"])
        if call := self._open.get(call_id):
            call.done = True
            self._answers[call_id] = outcome

    def _pass_on_answers(self) -> None:
        answers = [answer for own in ranks.gather(self._answers) for answer in own.items()]
        self._answers = {}
        if self._channel:
            # A call's first answer counts, and any rank's error comes before a result.
            for call_id, outcome in sorted(answers, key=lambda answer: "error" not in answer[1]):
                self._channel.answer(call_id, outcome)

    def _listen(
        self, channel: Channel, timeout: float | None
    ) -> tuple[list[int], tuple[int, str, Json] | None]:
        call = channel.next_call(timeout)
        ended = [call_id for call_id, made in self._made.items() if made.done]
        for call_id in ended:
            del self._made[call_id]
        if not call or call.done:
            return ended, None
        self._made[call.id] = call
        return ended, (call.id, call.method, call.params)
