import threading

from cutwatch.adapters.publishing.outbox import Outbox


def test_samples_sent_together_count_as_waiting_and_then_arrive_in_order(site):
    with site.started("up"):
        outbox = Outbox(site.kafka, 10, threading.Event())
        with outbox.together():
            for number in range(10):
                outbox.send("samples", "ab"[number % 2], [b"%d" % number])
                outbox.count_samples(1)
            assert not outbox.has_room(1)
            assert site.messages("samples") == []
        outbox.flush()

        assert outbox.has_room(1)
        arrived = sorted(site.messages("samples"), key=lambda message: message.key())
        assert b"".join(message.value() for message in arrived) == b"0246813579"
        del outbox
