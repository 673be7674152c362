"""A year's payment with its receipt and reminder, and a month's rent that is paid late."""

from datetime import timedelta
from decimal import Decimal

from dateutil.relativedelta import relativedelta

from afterwrite.core.items import Item
from afterwrite.core.moments import read_date
from afterwrite.rentals import items, rules
from afterwrite.rentals.overview import overview_of
from afterwrite.rentals.tables import Rentals
from afterwrite_cli.demo.story import Story
from afterwrite_cli.parts.rentals import reminders

TENANT, PROPERTY, PHONE = "ada", "elm-12", "+1 (202) 555-0143"
LATE_TENANT, LATE_PROPERTY, LATE_PHONE = "ben", "oak-3", "+1 (202) 555-0150"


def payment(story: Story) -> None:
    rentals = Rentals.load(story.stack.settings)
    today = rentals.policy.today()
    end = today + relativedelta(years=1)
    story.scene("A tenant pays a year's rent: one PutItem")
    rentals.tenants.put(items.new_property(PROPERTY, address="12 Elm Street"))
    rentals.tenants.put(items.new_tenant(TENANT, "Ada", PHONE))
    story.stack.catch_up()
    before = _statuses(rentals)
    story.check("before", before, before == "property Available, tenant NotActive, notifyOn unset")
    paid = items.Payment(
        tenant_id=TENANT, property_id=PROPERTY, amount=Decimal(14400), paid_on=today, expires_on=end
    )
    rentals.tenants.put(items.new_payment("first", paid))
    story.stack.catch_up()
    after = _statuses(rentals)
    due = f"property NotAvailable, tenant Active, notifyOn {rules.month_before(end)}"
    story.check("after", after, after == due)
    _check_one_text(story, "receipt", story.texts(), "14,400")


def reminder(story: Story) -> None:
    rentals = Rentals.load(story.stack.settings)
    day = rules.month_before(rentals.policy.today() + relativedelta(years=1))
    story.scene(f"The reminder job runs as on {day}, twice")
    before = len(story.texts())
    reminders.run(story.stack, day)
    _check_one_text(story, "first run", story.texts()[before:], "reminder")
    before = len(story.texts())
    reminders.run(story.stack, day)
    sent = len(story.texts()) - before
    story.check("second run", f"{sent} texts", sent == 0)


def late_rent(story: Story) -> None:
    rentals = Rentals.load(story.stack.settings)
    today = rentals.policy.today()
    due_on = today - timedelta(days=3)
    ids = {"tenant_id": LATE_TENANT, "property_id": LATE_PROPERTY}

    def pay(payment_id: str, amount: int, *, leaves: int, receipt_says: str) -> None:
        before = len(story.texts())
        paid = items.Payment.model_validate(ids | {"amount": amount, "paid_on": today})
        rentals.tenants.put(items.new_payment(payment_id, paid))
        story.stack.catch_up()
        balances = [view.balance for view in overview_of(rentals, LATE_TENANT, today).tenancies]
        story.check("balance", ", ".join(map(str, balances)), balances == [leaves])
        _check_one_text(story, "receipt", story.texts()[before:], receipt_says)

    story.scene("A monthly tenant's rent of 1200 fell due three days ago, and he pays 500")
    rentals.tenants.put(items.new_property(LATE_PROPERTY, address="3 Oak Road"))
    rentals.tenants.put(items.new_tenant(LATE_TENANT, "Ben", LATE_PHONE))
    lease = items.Lease.model_validate(ids | {"rent": 1200, "starts_on": due_on})
    rentals.tenants.put(items.new_lease("first", lease))
    story.stack.catch_up()
    pay("part", 500, leaves=700, receipt_says="700")

    story.scene("Today's reminder job finds the rest overdue")
    before = len(story.texts())
    reminders.run(story.stack, today)
    _check_one_text(story, "overdue", story.texts()[before:], "700")

    story.scene("He pays the rest")
    pay("rest", 700, leaves=0, receipt_says="700")


def _statuses(rentals: Rentals) -> str:
    home = rentals.tenants.get(items.property_key(PROPERTY)) or {}
    tenant = rentals.tenants.get(items.tenant_key(TENANT)) or {}
    notify_on = (
        read_date(tenant["notifyOn"], rentals.policy.time_zone) if "notifyOn" in tenant else "unset"
    )
    return f"property {home.get('status')}, tenant {tenant.get('status')}, notifyOn {notify_on}"


def _check_one_text(story: Story, what: str, texts: list[Item], word: str) -> None:
    story.check(what, f"{len(texts)} text" + "s" * (len(texts) != 1), len(texts) == 1)
    for text in texts:
        sender = text["MessageAttributes"]["AWS.SNS.SMS.SenderID"]["StringValue"]
        story.check("  from, to", f"{sender}, {text['PhoneNumber']}", sender == "LandLord")
        story.check("  saying", text["Message"], word in text["Message"])
