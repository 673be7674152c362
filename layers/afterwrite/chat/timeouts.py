"""The waits that must outlast a function. A test holds the two timeouts equal to the template's."""

FUNCTION_SECONDS = 120  # the timeout of each stream and queue function
REQUEST_SECONDS = 29  # the timeout of the Api function
_SLACK_SECONDS = 30  # for an index to lag, and for clocks to differ

# By then, whatever a function or a request had begun has landed, or never will.
AFTER_ANY_FUNCTION = FUNCTION_SECONDS + _SLACK_SECONDS
AFTER_ANY_REQUEST = REQUEST_SECONDS + _SLACK_SECONDS
