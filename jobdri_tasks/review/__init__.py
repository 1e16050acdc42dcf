"""The review workflow of HTTP runs: candidates, tasks, links, the audit trail and the outbox."""
