"""A broadcast's texts as they leave. `services.broadcasts` writes, approves and queues them."""
