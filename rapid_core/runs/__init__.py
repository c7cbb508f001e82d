"""Events to state to the next action; approvals and receipts."""
