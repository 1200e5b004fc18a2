# The recordings of the shop without a fault.
HEALTHY = tuple(f"healthy{number}" for number in range(5))
SHOP_SECONDS, DAEMON_SECONDS = 5, 15
