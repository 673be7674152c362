"""An office's first half of 2027. Every text and figure here was worked out from the manual."""

import shlex
from datetime import UTC, date, datetime, time, timedelta

from tests.behaviour.desk import Desk
from tests.behaviour.landlord import run_job, said, status_of
from tests.world.ops import Operator

# Bo already lives there, is paid up, and has a term that ends in March.
SHEET = """Tenant,Mobile,Address,Rent (pcm),Lease start,Lease end,Email
Bo,+1 202 555 0102,2 Ash Way,1000,2026-04-01,2027-03-31,bo@example.com
"""
# What the office types, before that day's reminder run.
WORK = """
01-04 add-lease Ann '1 Ash Way' 930 --starts-on 2027-01-20 --due-day 1
01-04 pay Ann 1150 --deposit --id deposit
01-19 pay Ann 360
02-01 pay Ann 930
02-15 move-out Ann --on 2027-03-10 --part-period
03-02 pay Ann 300
03-20 reverse Ann deposit

01-24 pay Bo 1000 --id cheque
02-03 reverse Bo cheque
02-05 add-charge Bo 25 --note 'Returned cheque'
02-09 pay Bo 1025
02-21 pay Bo 1000
04-02 pay Bo 1000
04-27 renew Bo --ends-on 2028-03-31
04-30 pay Bo 2000

01-04 add-lease Cy '3 Ash Way' 800 --starts-on 2027-01-31
01-30 pay Cy 800
02-10 add-lease Cy 850
02-27 pay Cy 850
04-01 edit-tenant Cy --pause-until 2027-04-12
04-14 pay Cy 500
04-26 pay Cy 2900

01-04 add-lease Di '4 Ash Way' 700
01-04 pay Di 1400
01-30 move-out Di --on 2027-02-03
01-30 add-lease Di '5 Ash Way' 750 --starts-on 2027-02-04
02-05 pay Di 50
02-20 pay Di 3000 --paid-on 2027-02-24
"""
TEXTS = """
01-04 Ann we received your deposit of 1,150. Thank you.
01-13 Ann a reminder that 360 is due on 20 Jan 2027.
01-19 Ann we received your payment of 360. You are paid until 31 Jan 2027. Thank you.
01-25 Ann a reminder that 930 is due on 1 Feb 2027.
02-01 Ann we received your payment of 930. You are paid until 28 Feb 2027. Thank you.
02-22 Ann a reminder that 300 is due on 1 Mar 2027.
03-01 Ann a reminder that 300 is due on 1 Mar 2027.
03-02 Ann we received your payment of 300. You are paid until 10 Mar 2027. Thank you.

01-24 Bo we received your payment of 1,000. You are paid until 28 Feb 2027. Thank you.
02-04 Bo your account is overdue. Please pay 1,000.
02-05 Bo a reminder that 25 is due on 5 Feb 2027.
02-08 Bo your account is overdue. Please pay 1,025.
02-09 Bo we received your payment of 1,025. You are paid until 28 Feb 2027. Thank you.
02-21 Bo we received your payment of 1,000. You are paid until 31 Mar 2027. Thank you.
04-02 Bo we received your payment of 1,000. Thank you.
04-27 Bo a reminder that 1,000 is due on 1 May 2027.
04-30 Bo we received your payment of 2,000. You are paid until 30 Jun 2027. Thank you.
06-24 Bo a reminder that 1,000 is due on 1 Jul 2027.

01-24 Cy a reminder that 800 is due on 31 Jan 2027.
01-30 Cy we received your payment of 800. You are paid until 27 Feb 2027. Thank you.
02-21 Cy a reminder that 850 is due on 28 Feb 2027.
02-27 Cy we received your payment of 850. You are paid until 30 Mar 2027. Thank you.
03-24 Cy a reminder that 850 is due on 31 Mar 2027.
03-31 Cy a reminder that 850 is due on 31 Mar 2027.
04-13 Cy your account is overdue. Please pay 850.
04-14 Cy we received your payment of 500. You still owe 350. Thank you.
04-23 Cy a reminder that 850 is due on 30 Apr 2027.
04-26 Cy we received your payment of 2,900. You are paid until 30 Jul 2027. Thank you.

01-04 Di we received your payment of 1,400. You are paid until 3 Mar 2027. Thank you.
01-30 Di a reminder that 750 is due on 4 Feb 2027.
02-04 Di a reminder that 50 is due on 4 Feb 2027.
02-05 Di we received your payment of 50. You are paid until 3 Mar 2027. Thank you.
02-24 Di we received your payment of 3,000. You are paid until 3 Jul 2027. Thank you.
06-27 Di a reminder that 750 is due on 4 Jul 2027.
"""


def test_no_text_is_untrue_and_the_money_adds_up(world, tmp_path):
    desk, sent = Desk(world), []
    (tmp_path / "leases.csv").write_text(SHEET)
    desk("import", tmp_path / "leases.csv")
    for number, name in ((1, "Ann"), (3, "Cy"), (4, "Di")):
        desk("add-tenant", name, "--phone", f"+1 202 555 010{number}")
    for number in (1, 3, 4, 5):
        desk("add-property", f"{number} Ash Way")

    for day in (date(2027, 1, 4) + timedelta(n) for n in range(178)):
        if day > date(2027, 1, 4):
            world.move_to(datetime.combine(day, time(12), UTC))
        for line in WORK.splitlines():
            if line.startswith(f"{day:%m-%d}"):
                desk(*shlex.split(line)[1:])
        run_job(world)
        sent += [f"{day:%m-%d} {t[3:].replace(',', '', 1)}" for t in said(world)[len(sent) :]]
    assert sorted(sent) == sorted(filter(None, TEXTS.splitlines()))

    def received(first, last):
        rows = desk.json("received", "--from", first, "--to", last)
        return [(row["property"][0], row["received"], row["depositsHeld"]) for row in rows]

    assert received("2027-02-01", "2027-02-28") == [
        ("1", "930", "1150"),
        ("2", "1025", "0"),
        ("3", "850", "0"),
        ("5", "3050", "0"),
    ]
    totals = [amount for _, amount, _ in received("2027-01-01", "2027-06-30")]
    assert totals == ["1590", "5025", "5050", "1400", "3050"]
    assert desk.roll("tenant propertyStatus balance") == [
        ("Ann", "Available", "0"),
        ("Bo", "NotAvailable", "0"),
        ("Cy", "NotAvailable", "0"),
        ("Di", "Available", "0"),
        ("Di", "NotAvailable", "0"),
    ]
    status = status_of(world)
    assert (status.needs_attention, status.to_decide, Operator(world).verify()) == ([], [], [])
