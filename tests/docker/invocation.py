"""Read what `sam local invoke` printed."""

import json
import re

COMPLAINT = re.compile(r'Traceback|"level": ?"(ERROR|WARNING)"')


def reply_of(invoked):
    """Return the function's reply, having checked that it ran with no error or warning.

    The function's log ends at Lambda's REPORT line. SAM then kills the container, and AWS's
    runtime client sometimes lives just long enough to print a traceback of its own.
    """
    log, report, _ = invoked.stderr.partition("REPORT RequestId")
    assert invoked.returncode == 0, invoked.stdout + invoked.stderr
    assert report, invoked.stderr
    assert not COMPLAINT.search(log), invoked.stderr
    return json.loads(invoked.stdout)
