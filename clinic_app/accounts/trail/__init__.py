"""The audit trail: how it is stored, chained, searched and shown. `accounts.audit` writes to it."""
