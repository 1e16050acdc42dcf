"""The database: connections, the schema and leases."""
