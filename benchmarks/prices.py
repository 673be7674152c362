"""What AWS would charge in us-east-1, on demand, on arm64, with no free tier. No bill was seen."""

DOLLARS = {
    "write units": 0.625e-6,
    "read units": 0.125e-6,
    "invocations": 0.20e-6,
    "queue requests": 0.40e-6,
    "GB-seconds": 0.0000133334,
}
# Lambda gives a whole core to 1,769 MB, so CPU costs the same at any smaller memory size.
GIGABYTES_A_CORE = 1769 / 1024
# Lambda holds five long polls of 20 seconds on each queue, even an empty one.
IDLE_POLLS_A_MONTH = 5 * 30 * 86400 / 20
ALARM_METRIC_A_MONTH = 0.10
DASHBOARD_A_MONTH = 3.00
METRIC_A_MONTH = 0.30  # a custom metric, if it is reported in every hour
BUCKET_LISTING = 0.005 / 1000
LOG_GIGABYTE = 0.50
TEXT = 0.01  # assumed: it runs from under a cent to tens of cents, by country


def dollars(used):
    """Price what was used. Texts are left out, as every side sends the same."""
    computing = used["CPU seconds"] * GIGABYTES_A_CORE * DOLLARS["GB-seconds"]
    return computing + sum(used[name] * price for name, price in DOLLARS.items())
