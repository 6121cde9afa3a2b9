"""The queues that jobs are in: what each has, handing jobs over, passing on orders, and polling."""
