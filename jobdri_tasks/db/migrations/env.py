"""Alembic's entry point. `schema.migrate` supplies the connection, the lock and the transaction."""

from alembic import context

from jobdri_tasks.db.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
