"""Say why a tenant's texts are deferred, and which command lets them go again."""

from shlex import quote

CAUSES = {
    "unreadable": "a payment, lease or charge of theirs cannot be read",
    "waitingPayment": "a payment of theirs has no expiresOn, and no lease to count toward",
    "rolledOn": "they have paid on past their term's end",
    "mayHaveLeft": "an edit of a status suggests that they have left",
    "paused": "they are paused",
}
_CURES = {
    "unreadable": "afterwrite rentals statement {tenant}, then afterwrite rentals correct {item} "
    "with the options that put it right",
    "waitingPayment": "afterwrite rentals add-lease {tenancy} RENT, or afterwrite rentals correct "
    "{item} with --expires-on or --property",
    "rolledOn": "afterwrite rentals renew {tenancy}, or afterwrite rentals move-out {tenancy}",
    "mayHaveLeft": "afterwrite rentals move-out {tenancy}, or if they have not left, "
    "afterwrite rentals edit-tenant {tenant} --resume",
    "paused": "afterwrite rentals edit-tenant {tenant} --resume",
}


def cure_for(
    cause: str, tenant_id: str, property_id: str | None = None, sort_key: str | None = None
) -> str:
    """Give the commands, with the ids that are known."""
    tenant = quote(tenant_id)
    tenancy = f"{tenant} {quote(property_id)}" if property_id else tenant
    item = f"{tenant} {quote(sort_key) if sort_key else 'ID'}"
    return _CURES[cause].format(tenant=tenant, tenancy=tenancy, item=item)
