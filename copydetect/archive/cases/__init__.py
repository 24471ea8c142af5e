"""Claims as a returns team works on them: their status, the queue, outcomes, hold rules, events and totals."""
