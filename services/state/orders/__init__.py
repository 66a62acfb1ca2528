"""What the shop has said of its orders: by sync, by file and from the checkout."""
