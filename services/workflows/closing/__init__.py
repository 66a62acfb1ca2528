"""The bridge from the shop's total to the provider's and to net, and closing a period."""
