"""OPC UA subscriptions."""
