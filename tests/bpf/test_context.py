"""Each kernel keeps in another place whether it is serving a softirq."""
import re
import socket
import time

import pytest

from support.live import LiveTest


@pytest.mark.each_kernel
class TestContext(LiveTest):
    def test_network_work_in_softirqs_is_labelled(self):
        daemon = self.serve()
        with socket.socket(type=socket.SOCK_DGRAM) as both:
            both.bind(("127.0.0.1", 0))
            end = time.thread_time() + 2
            while time.thread_time() < end:
                both.sendto(b"x", both.getsockname())
                both.recv(1)
        daemon.now()
        stacks = daemon.folded("since=5m&metric=cpu")
        receiving = stacks.through("net_rx_action_[k]")
        self.assert_share(receiving.through("[softirq]_[k]"), receiving, 1)
        sending = stacks.through("__sys_sendto_[k]").where(
            lambda stack: not re.search("do_softirq|handle_softirqs|irq_exit", " ".join(stack)))
        self.assert_share(sending.where(lambda stack: "[softirq]_[k]" not in stack), sending, 1)
