"""Inject network faults into a browser session."""

# The request reaches the server, and the page then sees a network error in place of the reply.
_DROP_REPLIES = """
    window.droppedReplyCount = 0;
    window.originalSend ??= XMLHttpRequest.prototype.send;
    XMLHttpRequest.prototype.send = function (body) {
        this.onload = () => {
            Object.defineProperty(this, "status", { value: 0 });
            droppedReplyCount++;
            this.onerror();
        };
        originalSend.call(this, body);
    };
"""
_DELIVER_REPLIES = "if (window.originalSend) XMLHttpRequest.prototype.send = originalSend"


def drop_requests(browser):
    browser.set_network_conditions(offline=True, latency=0, throughput=-1)


def drop_replies(browser):
    """Drop the replies to the current page's scripts, and count them in `droppedReplyCount`."""
    browser.execute_script(_DROP_REPLIES)


def restore_network(browser):
    browser.execute_script(_DELIVER_REPLIES)
    browser.set_network_conditions(offline=False, latency=0, throughput=-1)
