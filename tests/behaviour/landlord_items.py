"""The keys and items of tenants and properties, as docs/rentals.md gives them."""

TABLE = "TenantsTable"


def key_of(tenant, sort_key):
    return {"PK": f"tenant#id={tenant}", "SK": sort_key}


def tenant_key(tenant):
    return key_of(tenant, f"profile#id={tenant}")


def home_key(home):
    return dict.fromkeys(("PK", "SK"), f"property#id={home}")


def tenant_item(tenant, **others):
    details = {"name": tenant, "phone": "+1 202 555 0143", "status": "NotActive"}
    return tenant_key(tenant) | {"Type": "Tenant", "GSI2PK": "type#Tenant"} | details | others


def home_item(home, status="Available"):
    return home_key(home) | {"Type": "Property", "GSI1PK": "type#Property", "status": status}
